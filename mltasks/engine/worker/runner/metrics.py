"""Convert what a trainer returns or reports to plain named values."""

import math
import numbers
import re
from collections.abc import Iterator, Mapping
from typing import Any, Union

Value = Union[str, int, float, bool, None]
Metrics = dict[str, Value]

_LONGEST_TEXT = 10_000
_DEEPEST = 20  # A dict may hold itself.
# Codes such as 007, and long runs of digits, would lose something as numbers.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(
    r"[-+]?(((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?"
    r"|[1-9][0-9]?e([-+][0-9]+|[0-9]{1,2})|nan|inf(inity)?)",
    re.IGNORECASE,
)
_NEARLY_A_NUMBER = re.compile(r"[-+]?[0-9][0-9_]*([.,][0-9]+)?([eE][-+]?[0-9]+)?( ?%)?")


def plain_metrics(returned: object, notices: dict[str, None]) -> Metrics:
    """Adds to `notices` what the user should know of a value."""
    if returned is None:
        return {}
    if not isinstance(returned, Mapping):
        raise TypeError(
            f"the trainer returned a {type(returned).__name__}. "
            'Return a dict of metrics, such as {"accuracy": 0.9}.'
        )
    metrics: Metrics = {}
    for name, value in _flatten(returned, "", _DEEPEST):
        try:
            metrics[name] = plain = _scalar(value)
        except OverflowError:
            metrics[name] = math.inf if value > 0 else -math.inf
            notices[f'the metric "{name}" is too large for a number, and stands as infinite.'] = (
                None
            )
        except Exception as error:  # One odd value must not cost the trial its other metrics.
            metrics[name] = None
            notices[f'the metric "{name}" cannot be read ({type(error).__name__}).'] = None
        else:
            if isinstance(plain, str) and _NEARLY_A_NUMBER.fullmatch(plain.strip()):
                advice = "so it cannot rank trials. Give a number such as 0.93."
                notices[f'the metric "{name}" is text, {advice}'] = None
    return metrics


def _flatten(
    mapping: Mapping[object, object], prefix: str, depth: int
) -> Iterator[tuple[str, Any]]:
    for name, value in mapping.items():
        if isinstance(value, Mapping) and value is not mapping and depth:
            yield from _flatten(value, f"{prefix}{name}.", depth - 1)
        else:
            yield _text(f"{prefix}{name}"), value


def _scalar(value: Any) -> Value:
    if hasattr(value, "numpy") and not hasattr(value, "tolist"):  # TensorFlow and Keras.
        value = value.numpy()
    if hasattr(value, "tolist"):  # NumPy, PyTorch and JAX.
        value = value.tolist()
    for _ in range(_DEEPEST):
        if not (isinstance(value, list) and len(value) == 1):
            break
        value = value[0]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    text = _text(value)
    if isinstance(value, str) and _INTEGER.fullmatch(text.strip()):
        return int(text)
    return float(text) if isinstance(value, str) and _DECIMAL.fullmatch(text.strip()) else text


def _text(value: object) -> str:
    return str(value)[:_LONGEST_TEXT].encode(errors="backslashreplace").decode()
