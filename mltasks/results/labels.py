"""Label each combination by its name and the parameters that vary: `lr 0.01, adam`.

Nodes label trials too, so this imports nothing of the planner.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from mltasks.plan import LABELS, Trial, Value, is_seed
from rayrig_common.messages import key_of, without_controls

_ALWAYS_SHOWN = 5  # A further parameter is shown only if it tells combinations apart.
_WRITTEN_DIGITS, _ROUNDED_DIGITS = 5, 3  # A number with more than the first came from a range.
_WORD = re.compile(r"[^\W\d_][\w./+-]+")
# These say nothing without their parameter's name.
_VAGUE = re.compile(r"yes|no|on|off|true|false|none|null|auto|default|all|nan|inf", re.IGNORECASE)

Column = Sequence[str]  # A text for each combination. Empty where it has no value.


def labels_of(combinations: Sequence[Sequence[Trial]]) -> list[str]:
    """A different label for each. Where parameters do not tell two apart, needs or rows do."""
    firsts = [trials[0] for trials in combinations]
    params = [settings_of(trial) for trial in firsts]
    columns = _columns(params)
    shown = columns[:_ALWAYS_SHOWN]
    for column in columns[_ALWAYS_SHOWN:] + _columns([_needs_of(trial) for trial in firsts]):
        if len(set(zip(*shown, column, strict=True))) > len(set(zip(*shown, strict=True)) or [()]):
            shown.append(column)
    labels = [
        ": ".join(filter(None, [_name_of(trial), ", ".join(filter(None, parts))]))
        for trial, *parts in zip(firsts, *shown, strict=True)
    ]
    uses = Counter(labels)
    labels = [
        f"Row {trial.row}"
        if not label
        else f"{label}, row {trial.row}"
        if uses[label] > 1
        else label
        for label, trial in zip(labels, firsts, strict=True)
    ]
    uses = Counter(labels)
    return [
        f"{label} ({trial.id})" if uses[label] > 1 else label
        for label, trial in zip(labels, firsts, strict=True)
    ]


def trial_label(label: str, trial: Trial, repeats: Collection[Trial]) -> str:
    """Its combination's label, with its seed if that has several."""
    return f"{label}, seed {trial.seed}" if len(repeats) > 1 else label


def settings_of(trial: Trial) -> dict[str, Value]:
    """Its parameters, without its seed and its row's name."""
    return {name: value for name, value in trial.params.items() if _is_setting(name)}


def varied_among(settings: Sequence[Mapping[str, Value]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [
        name
        for name in names
        if (first := repr(settings[0].get(name)))
        and any(repr(each.get(name)) != first for each in settings)
    ]


@lru_cache(maxsize=1024)
def _is_name(column: str) -> bool:
    return key_of(column) in LABELS


@lru_cache(maxsize=1024)
def _is_setting(column: str) -> bool:
    return not is_seed(column) and not _is_name(column)


def _name_of(trial: Trial) -> str:
    cells = (*trial.params.items(), *trial.notes.items())
    name = next((_text(value) for column, value in cells if _is_name(column)), "")
    return f"#{name}" if name.isdigit() else name


def _needs_of(trial: Trial) -> dict[str, Value]:
    needs = trial.needs
    return {"cpus": needs.cpus, "gpus": needs.gpus, "node": needs.node}


def _columns(settings: Sequence[Mapping[str, Value]]) -> list[Column]:
    """A word stands without its parameter's name, unless two parameters share one."""
    texts = {name: _texts([each.get(name) for each in settings]) for name in varied_among(settings)}
    distinct = {name: set(column) - {""} for name, column in texts.items()}
    uses = Counter(text for values in distinct.values() for text in values)

    def speak_for_themselves(values: Iterable[str]) -> bool:
        return all(_WORD.fullmatch(v) and not _VAGUE.fullmatch(v) and uses[v] == 1 for v in values)

    return [
        column
        if speak_for_themselves(distinct[name])
        else [text and f"{heading} {text}" for text in column]
        for name, column in texts.items()
        if (heading := _text(name))
    ]


def _texts(values: Sequence[Value]) -> list[str]:
    """Long numbers are rounded, as far as leaves them distinct."""
    numbers = {value for value in values if isinstance(value, float)}
    long = {each for each in numbers if float(f"{each:.{_WRITTEN_DIGITS}g}") != each}
    digits = next(
        (
            digits
            for digits in range(_ROUNDED_DIGITS, 17)
            if len({float(f"{n:.{digits}g}") if n in long else n for n in numbers}) == len(numbers)
        ),
        17,
    )
    return [
        _rounded(value, digits) if isinstance(value, float) and value in long else _text(value)
        for value in values
    ]


def _rounded(number: float, digits: int) -> str:
    """With its trailing zeros, so that 0.999999 does not pass for 1."""
    is_wide = 10 ** (digits - 1) <= abs(number) < 1e9
    return f"{number:.0f}" if is_wide else f"{number:#.{digits}g}"


def _text(value: Value) -> str:
    """On one line."""
    if isinstance(value, str):
        return " ".join(without_controls(value).split())
    return "" if value is None else str(value).lower().removesuffix(".0")
