"""The one YAML loader. It refuses a key given twice, and its errors name the file and the line."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
import yaml

from rayrig_common.errors import InputError
from rayrig_common.messages import suggestion

T = TypeVar("T")

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_SYNTAX_FIX = (
    'Indent with spaces, and put quotes around a value that starts with { or *, or that holds ": ".'
)
# msgspec's messages, and its names for types.
_INVALID = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$(?P<where>.*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (?P<fault>contains unknown|missing required) field `(?P<name>.*)`")
_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "null": "nothing",
}


class Verbatim(str):
    """Text marked with Ansible's `!unsafe`, in which `{{ }}` means nothing."""


class Encrypted(str):
    """Text marked with Ansible's `!vault`, not yet decrypted."""


class YamlFile:
    """A file's one document, as `data`. The methods take the keys and indices that lead to a value.

    With `as_typed`, every value but an empty one stays text. Otherwise YAML makes 720 of 12:00,
    83 of 0123 and false of "no". All errors are InputError.
    """

    def __init__(self, path: Path, text: str, *, as_typed: bool = False) -> None:
        self.path = path
        if text.lstrip().startswith("{"):
            text = text.replace("\t", " ")  # JSON may be indented with tabs, which YAML forbids.
        loader = _TextLoader if as_typed else _Loader
        try:
            nodes = [node for node in yaml.compose_all(text, loader) if node.tag != _NULL]
            self.data: Any = loader("").construct_document(nodes[0]) if nodes else None
        except yaml.MarkedYAMLError as error:
            # PyYAML's own message quotes the line, which may hold a password.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            message = error.note or f"invalid YAML: {error.problem}. {_SYNTAX_FIX}"
            raise InputError(f"{path}, line {line}: {message}") from None
        except (yaml.YAMLError, ValueError, RecursionError):
            cause = "it has a character or a value that YAML forbids"
            raise InputError(f"{path}: invalid YAML: {cause}.") from None
        if len(nodes) > 1:
            line = nodes[1].start_mark.line + 1
            raise InputError(f"{path}, line {line}: a second YAML document starts here. Keep one.")
        self._root: yaml.Node | None = nodes[0] if nodes else None

    def line(self, *keys: Hashable) -> int:
        """The line of the last of these keys that the file has."""
        return self._find(keys)[0]

    def is_quoted(self, *keys: Hashable) -> bool:
        node = self._find(keys)[1]
        return isinstance(node, yaml.ScalarNode) and bool(node.style)

    def error(self, message: str, *keys: Hashable) -> InputError:
        return InputError(f"{self.path}, line {self.line(*keys)}: {message}")

    def convert(self, shape: type[T], *keys: Hashable) -> T:
        """The value as `shape`, such as a msgspec.Struct. Text that spells a number is one."""
        value = self.data
        for key in keys:
            value = value[key]
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise self._invalid(str(error), shape, keys) from None

    def _invalid(self, message: str, shape: object, keys: tuple[Hashable, ...]) -> InputError:
        found = _INVALID.fullmatch(message)
        assert found is not None
        # msgspec writes [...] for a dictionary's key, so the place is known only up to there.
        steps = re.findall(r"\.([^.[]+)|\[(\d+)\]", (found["where"] or "").partition("[...]")[0])
        keys += tuple(name or int(index) for name, index in steps)
        field = _FIELD.fullmatch(found["cause"])
        if field is None:
            cause = re.sub(r"`([\w |]+)`", _plain_types, found["cause"])
            names = [f"{key}: " for key in keys if isinstance(key, str)]
            # Text that starts with a bracket, or that holds ": ", is something else to YAML.
            fix = " Put quotes around it." if cause.startswith("Expected text, got a") else ""
            return self.error(f"{''.join(names[-1:])}{cause[0].lower()}{cause[1:]}.{fix}", *keys)
        name = field["name"]
        if field["fault"] == "missing required":
            return self.error(f'"{name}" is missing. Add `{name}:`.', *keys)
        known = () if found["where"] else getattr(shape, "__struct_encode_fields__", ())
        fix = suggestion(name, known) if known else "Remove it."
        return self.error(f'unknown key "{name}". {fix}', *keys, name)

    def _find(self, keys: tuple[Hashable, ...]) -> tuple[int, yaml.Node | None]:
        node = marked = self._root
        for key in keys:
            pairs = {}
            if isinstance(node, yaml.MappingNode):
                pairs = {name.value: (name, value) for name, value in node.value}
            elif isinstance(node, yaml.SequenceNode):
                pairs = {str(index): (item, item) for index, item in enumerate(node.value)}
            marked, node = pairs.get(str(key), (marked, None))
        return (marked.start_mark.line + 1 if marked else 1), node


def _plain_types(match: re.Match[str]) -> str:
    names = match[1].split(" | ")
    return " or ".join(_TYPES.get(name, name) for name in names if name != "null" or not names[1:])


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.tag == _MERGE:
                continue
            if key.value in lines:
                note = (
                    f'"{key.value}" is a duplicate of line {lines[key.value]}. Remove one, '
                    "or put a dash before each item of a list."
                )
                raise yaml.MarkedYAMLError(problem_mark=key.start_mark, note=note)
            lines[key.value] = key.start_mark.line + 1
        return node


_Loader.add_constructor("!unsafe", lambda _, node: Verbatim(node.value))
_Loader.add_constructor("!vault", lambda _, node: Encrypted(node.value))


class _TextLoader(_Loader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_NULL, _MERGE)]
        for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    }


for _type in ("bool", "int", "float", "timestamp"):  # Where a tag says so, as in `!!float 1e-3`.
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_type}", lambda _, node: node.value)
