"""--set STEP.NAME=VALUE: other values for a flow's parameters, without editing its file."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.flows.entry import Entry, value_of
from mltasks.plan import Value
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted, suggestion


def parse_settings(options: Sequence[str]) -> dict[str, Value]:
    settings = {}
    for option in options:
        name, equals, text = option.partition("=")
        if not equals:
            raise InputError(f"--set {quoted(option)} is not understood. Write STEP.NAME=VALUE.")
        settings[name] = value_of(name.rpartition(".")[2], text)
    return settings


def with_settings(
    entries: Sequence[Entry], settings: Mapping[str, Value | Path], root: Path
) -> list[Entry]:
    known = [f"{entry.name}.{name}" for entry in entries for name in entry.params]
    for name in settings.keys() - known:
        fix = suggestion(name, known) if known else "No step has params."
        raise InputError(f"--set: the flow has no parameter {quoted(name)}. {fix}")
    values = {name: _seen_from(root, value) for name, value in settings.items()}
    return [
        replace(
            entry, params={k: values.get(f"{entry.name}.{k}", v) for k, v in entry.params.items()}
        )
        for entry in entries
    ]


def _seen_from(root: Path, value: Value | Path) -> Value:
    """A path that exists here is made relative to the flow, so that its files travel."""
    if isinstance(value, Path) or (isinstance(value, str) and re.search(r"\w[./]|[./]\w", value)):
        found = os.access(value, os.F_OK)
        return os.path.relpath(Path(value).resolve(), root) if found else str(value)
    return value
