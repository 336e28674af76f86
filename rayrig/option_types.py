"""Checks an option's value against its type hint, for Python's callers and the settings file."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

_WORDS = {
    str: "text",
    Path: "a path",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    datetime: "a date and time",
    Mapping: "a dict",
    Callable: "a function",
}


class WrongTypeError(TypeError):
    """Says what was expected and what was given. It never shows the value, which may be secret."""


def as_type(value: object, hint: Any) -> Any:
    """The value, with NumPy's numbers and lists as Python's own."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    for kind in kinds_of(hint):
        origin, inner = get_origin(kind) or kind, get_args(kind)
        if origin in (Sequence, list, tuple):
            if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
                return [_item(each, inner[0]) for each in value]
        elif origin is Mapping and isinstance(value, Mapping):
            return {_item(key, inner[0]): _item(each, inner[1]) for key, each in value.items()}
        elif origin is Path and isinstance(value, os.PathLike):
            return Path(value)
        elif _is_a(value, origin):
            return value
    words = list(dict.fromkeys(_in_words(kind) for kind in kinds_of(hint) if kind is not NoneType))
    given = "None" if value is None else _WORDS.get(type(value), f"a {type(value).__name__}")
    raise WrongTypeError(f"must be {' or '.join(words)}, not {given}")


def kinds_of(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _item(value: object, hint: Any) -> Any:
    try:
        return as_type(value, hint)
    except WrongTypeError as error:
        raise WrongTypeError(f"has an item that {error}") from None


def _is_a(value: object, kind: Any) -> bool:
    if kind in (int, float):
        return not isinstance(value, bool) and isinstance(value, Integral if kind is int else Real)
    return kind is Any or isinstance(value, str if kind in (Literal, Path) else kind)


def _in_words(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin is Literal:
        return " or ".join(f'"{each}"' for each in get_args(kind))
    if origin in (Sequence, list, tuple):
        return "a list"
    return _WORDS.get(origin, f"a {origin.__name__}")
