"""Whatever a trainer calls its metrics, as plain named values."""

import json
import numbers
import re
from collections.abc import Iterator, Mapping
from typing import Any

Metrics = dict[str, str | int | float | bool | None]

_LONGEST_TEXT = 10_000
_OBJECT_START = re.compile(r'\{\s*"')


def plain_metrics(returned: object) -> Metrics:
    if returned is None:
        return {}
    if not isinstance(returned, Mapping):
        raise TypeError(
            f"the trainer returned a {type(returned).__name__}. "
            'Return a dict of metrics, such as {"accuracy": 0.9}.'
        )
    return {_text(name): _scalar(value) for name, value in _flatten(returned, "")}


def last_json_object(text: str) -> dict[str, object] | None:
    """The last one that is not inside another. It may span lines, or share one with other text."""
    decoder = json.JSONDecoder()
    found, position = None, 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.end()
    return found


def _flatten(mapping: Mapping[object, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in mapping.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _scalar(value: Any) -> str | int | float | bool | None:
    if hasattr(value, "numpy") and not hasattr(value, "tolist"):  # TensorFlow and Keras.
        value = value.numpy()
    if hasattr(value, "tolist"):  # NumPy, PyTorch and JAX.
        value = value.tolist()
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    return _text(value)


def _text(value: object) -> str:
    return str(value)[:_LONGEST_TEXT].encode(errors="backslashreplace").decode()
