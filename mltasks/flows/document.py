"""A flow's file as YAML nodes, which know their lines and leave `no` and `1e-3` as typed."""

import re
from pathlib import Path

import yaml

from mltasks.sheets.tables.book import missing_file_hint
from mltasks.sheets.tables.encoding import decodes, likely_encodings
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted

_LARGEST = 4 << 20
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
# What a terminal, a web page or an old editor wraps around text, or puts in place of an indent.
_WRAPPING = re.compile(r"\x1b\[[\d;]*m|^```\w* *$|[\u200b\ufeff\x1a]", re.MULTILINE)
_HARD_SPACE = re.compile("[\u00a0\u202f]")


class FlowError(Exception):
    """One thing that is wrong with a flow, with cause and fix."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def is_empty(node: yaml.Node) -> bool:
    return node.tag == _NULL


def read_document(path: Path) -> yaml.Node:
    try:
        found = yaml.compose_all(_text(path), yaml.SafeLoader)
        documents: list[yaml.Node] = [node for node in found if not is_empty(node)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise FlowError(
            line,
            f"invalid YAML: {error.problem}. Indent with spaces, and put quotes around a value "
            'that starts with { or *, or that holds ": ".',
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not a flow: it is not YAML text.") from None
    if not documents:
        raise InputError(f"{path}: the file is empty. A flow is a list under `steps:`.")
    if len(documents) > 1:
        raise FlowError(line_of(documents[1]), "a second YAML document starts here. Keep one.")
    return documents[0]


def fields_of(node: yaml.Node, expected: str) -> dict[str, yaml.Node]:
    """A mapping's values by their keys, with those that `<<` merges in."""
    if not isinstance(node, yaml.MappingNode):
        raise FlowError(line_of(node), expected)
    merged: dict[str, yaml.Node] = {}
    own: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if key.tag == _MERGE:
            for other in items_of(value):
                merged = fields_of(other, expected) | merged
        elif (name := text_of(key, "a key")) in own:
            raise FlowError(
                line_of(key), f"{quoted(name)} is given twice. Start each step with a dash."
            )
        else:
            own[name] = value
    return merged | own


def items_of(node: yaml.Node) -> list[yaml.Node]:
    """A single value counts as a list of one."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def text_of(node: yaml.Node, what: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise FlowError(line_of(node), f"{what} must be one value. Put quotes around it.")
    if "\0" in node.value:
        raise FlowError(line_of(node), f"YAML makes a null byte of \\0 in {what}. Write \\\\0.")
    return "" if is_empty(node) else str(node.value).strip()


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.{missing_file_hint(path)}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    encoding = next((name for name in likely_encodings(data[:4096]) if decodes([data], name)), None)
    if encoding is None or len(data) > _LARGEST:
        raise InputError(f"{path} is not a flow: it is binary, or far too large.")
    text = re.sub(r"\r+\n?", "\n", data.decode(encoding))
    return _HARD_SPACE.sub(" ", _WRAPPING.sub("", text))
