"""--set STEP.NAME=VALUE: other values for a flow's parameters, without editing its file."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.flows.definition import StepDefinition, value_of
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
    definitions: Sequence[StepDefinition], settings: Mapping[str, Value | Path], root: Path
) -> list[StepDefinition]:
    known = [
        f"{definition.name}.{name}" for definition in definitions for name in definition.params
    ]
    for name in settings.keys() - known:
        fix = suggestion(name, known) if known else "No step has params."
        raise InputError(f"--set: the flow has no parameter {quoted(name)}. {fix}")
    values = {name: _seen_from(root, value) for name, value in settings.items()}
    return [
        replace(
            definition,
            params={
                k: values.get(f"{definition.name}.{k}", v) for k, v in definition.params.items()
            },
        )
        for definition in definitions
    ]


def _seen_from(root: Path, value: Value | Path) -> Value:
    """A path that exists here is made relative to the flow, so that its files are shipped."""
    if isinstance(value, Path) or (isinstance(value, str) and re.search(r"\w[./]|[./]\w", value)):
        found = os.access(value, os.F_OK)
        return os.path.relpath(Path(value).resolve(), root) if found else str(value)
    return value
