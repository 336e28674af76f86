"""The settings of a Slurm or Ray file, which stand below its one heading."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from provision.inventory.listing import ListError
from rayrig_common.errors import InputError
from rayrig_common.yaml_files import YamlFile

T = TypeVar("T")


class Section:
    """The file must be loaded `as_typed`: otherwise a time of 12:00 is the number 720."""

    def __init__(self, file: YamlFile) -> None:
        self._file, self.path = file, file.path
        self.name, *others = file.data
        if others:
            raise file.error(
                f'"{others[0]}" stands beside "{self.name}". A file names one backend, and its '
                "settings are indented below it.",
                others[0],
            )
        self._values: dict[str, Any] = file.data[self.name] or {}
        if not isinstance(self._values, dict):
            raise file.error(f'"{self.name}:" takes settings, indented below it.', self.name)

    def allow(self, names: Sequence[str], *, lists: Sequence[str]) -> None:
        """Refuse any other setting, and anything but one value, or for `lists` a list of values."""
        fields: list[Any] = [
            (name, list[str | None] | str | None if name in lists else str | None, None)
            for name in names
        ]
        if self._values:
            shape = msgspec.defstruct("Settings", fields, forbid_unknown_fields=True)
            self._file.convert(shape, self.name)

    def value(self, name: str, parse: Callable[[str], T]) -> T | None:
        """None if it is left out or empty. `parse` raises ListError."""
        if not (text := self._values.get(name)):
            return None
        try:
            return parse(text.strip())
        except ListError as error:
            raise self.error(name, f"{name}: {error}") from None

    def text(self, name: str, pattern: str, example: str) -> str | None:
        def parse(text: str) -> str:
            if not re.fullmatch(pattern, text, re.ASCII):
                raise ListError(f'"{text}" is not understood. Write {example}.')
            return text

        return self.value(name, parse)

    def lines(self, name: str) -> tuple[str, ...]:
        """A list, or the lines of a text."""
        if isinstance(items := self._values.get(name), list):
            return tuple(item.strip() for item in items if item)
        return self.value(name, lambda text: tuple(text.splitlines())) or ()

    def error(self, name: str, message: str) -> InputError:
        return self._file.error(message, self.name, name)
