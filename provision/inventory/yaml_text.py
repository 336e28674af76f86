"""YAML as Ansible writes it: with `!vault` and `!unsafe`, and where no key is given twice."""

import json
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import yaml

from provision.inventory.listing import ListError


class Verbatim(str):
    """Text marked `!unsafe`, in which `{{ }}` means nothing."""


class Encrypted(str):
    """Text marked `!vault`, not yet decrypted."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            line = key.start_mark.line + 1
            if key.value in lines:
                raise ListError(
                    f'"{key.value}" is a duplicate of line {lines[key.value]}. Remove one.', line
                )
            lines[key.value] = line
        return super().construct_mapping(node, deep)


_Loader.add_constructor("!unsafe", lambda _, node: Verbatim(node.value))
_Loader.add_constructor("!vault", lambda _, node: Encrypted(node.value))


def load_yaml(text: str) -> object:
    if "\t" in text:
        with suppress(ValueError):  # JSON may be indented with tabs, which YAML forbids.
            return json.loads(text)
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else None
        fix = "Indent with spaces, and check the quotes."
        raise ListError(f"invalid YAML: {error.problem}. {fix}", line) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ListError("invalid YAML: it has a character or a value that YAML forbids.") from None
    if len(documents) > 1:
        raise ListError("it holds several YAML documents. Keep the one with the nodes.")
    return documents[0] if documents else None
