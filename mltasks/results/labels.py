"""Label each combination by its name and the parameters that vary: `lr 0.01, adam`.

Nodes label trials too, so this imports nothing of the planner.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

from mltasks.plan import LABELS, Plan, Step, Trial, Value, is_seed
from mltasks.results.ranking import combinations_of
from rayrig_common.messages import key_of, with_short_exponent, without_controls

_ALWAYS_SHOWN = 5  # A further parameter is shown only if it tells combinations apart.
_WRITTEN_DIGITS, _ROUNDED_DIGITS = 5, 3  # A number with more than the first came from a range.
_ALL_DIGITS = 17
_WORD = re.compile(r"[^\W\d_][\w./+-]+")
# These say nothing without their parameter's name.
_VAGUE = re.compile(r"yes|no|on|off|true|false|none|null|auto|default|all|nan|inf", re.IGNORECASE)

Column = Sequence[str]  # A text for each combination. Empty where it has no value.


def labels_of(combinations: Sequence[Sequence[Trial]], descriptions: Sequence[str]) -> list[str]:
    """A different label for each. Where descriptions do not tell two apart, rows or ids do."""
    firsts, labels = [trials[0] for trials in combinations], list(descriptions)
    uses = Counter(labels)
    for place, (label, trial) in enumerate(zip(labels, firsts, strict=True)):
        if not label or uses[label] > 1:
            labels[place] = f"{label}, row {trial.row}" if label else f"Row {trial.row}"
    uses = Counter(labels)
    return [
        f"{label} ({trial.id})" if uses[label] > 1 else label
        for label, trial in zip(labels, firsts, strict=True)
    ]


def descriptions_of(combinations: Sequence[Sequence[Trial]]) -> list[str]:
    """The name and the varying parameters of each. Empty for one that has neither."""
    firsts = [trials[0] for trials in combinations]
    columns = _columns([settings_of(trial) for trial in firsts])
    shown = columns[:_ALWAYS_SHOWN]
    kinds = len(set(zip(*shown, strict=True))) or 1
    if kinds < len(firsts):
        needs = _columns([_needs_of(trial) for trial in firsts])
        for column in columns[_ALWAYS_SHOWN:] + needs:
            if (more := len(set(zip(*shown, column, strict=True)))) > kinds:
                shown, kinds = [*shown, column], more
    return [
        ": ".join(filter(None, [name_of(trial), ", ".join(filter(None, parts))]))
        for trial, *parts in zip(firsts, *shown, strict=True)
    ]


class Descriptions:
    """Of a plan's trials, for messages that also name the row. Each step is described alone."""

    def __init__(
        self, trials: Sequence[Trial], steps: Sequence[Step] = (), labels: Collection[str] = ()
    ) -> None:
        self._trials = trials
        self._labels, self._labels_of = labels, {step.name: step.labels for step in steps}

    @classmethod
    def of(cls, plan: Plan) -> "Descriptions":
        return cls(plan.trials, plan.steps, plan.labels)

    def of_combination(self, trial: str) -> str:
        return self._by_trial[trial][0]

    def of_trial(self, trial: str) -> str:
        return ", ".join(filter(None, self._by_trial[trial]))

    def with_row(self, trial: Trial) -> str:
        """`Row 2 (lr 0.01, adam, seed 1)`, to start a sentence with."""
        description = self.of_trial(trial.id)
        return f"Row {trial.row} ({description})" if description else f"Row {trial.row}"

    @cached_property
    def _by_trial(self) -> dict[str, tuple[str, str]]:
        """Its combination's description, and its seed if that has several."""
        by_step = defaultdict(list)
        for trial in self._trials:
            by_step[trial.step].append(trial)
        found: dict[str, tuple[str, str]] = {}
        for step, trials in by_step.items():
            groups = combinations_of(trials, self._labels_of.get(step or "", self._labels))
            for repeats, description in zip(groups, descriptions_of(groups), strict=True):
                found |= {t.id: (description, trial_label("", t, repeats)) for t in repeats}
        return found


def trial_label(label: str, trial: Trial, repeats: Collection[Trial]) -> str:
    """Its combination's label, with its seed if that has several."""
    return f"{label}{label and ', '}seed {trial.seed}" if len(repeats) > 1 else label


def settings_of(trial: Trial) -> dict[str, Value]:
    """Its parameters, without its seed and its row's name."""
    return {name: value for name, value in trial.params.items() if _is_setting(name)}


def varied_among(settings: Sequence[Mapping[str, Value]]) -> list[str]:
    def varies(name: str) -> bool:
        first = repr(settings[0].get(name))  # So that 1 differs from true, and NaN not from NaN.
        return any(repr(each.get(name)) != first for each in settings)

    return list(filter(varies, dict.fromkeys(name for each in settings for name in each)))


@lru_cache(maxsize=1024)
def _is_name(column: str) -> bool:
    return key_of(column) in LABELS


@lru_cache(maxsize=1024)
def _is_setting(column: str) -> bool:
    return not is_seed(column) and not _is_name(column)


def name_of(trial: Trial) -> str:
    cells = (*trial.params.items(), *trial.notes.items())
    name = next((_text(value) for column, value in cells if _is_name(column)), "")
    return f"#{name}" if name.isdigit() else name


def _needs_of(trial: Trial) -> dict[str, Value]:
    needs = trial.needs
    return {"cpus": needs.cpus, "gpus": needs.gpus, "node": needs.node}


def _columns(settings: Sequence[Mapping[str, Value]]) -> list[Column]:
    values = {name: [each.get(name) for each in settings] for name in varied_among(settings)}
    return _with_names(_shortest_texts(values))


def _shortest_texts(values: Mapping[str, Sequence[Value]]) -> dict[str, list[str]]:
    """With long numbers rounded, as far as leaves the rows of these columns distinct."""
    kinds = len(set(zip(*values.values(), strict=True)))
    for digits in range(_ROUNDED_DIGITS, _ALL_DIGITS + 1):
        texts = {name: _texts(column, digits) for name, column in values.items()}
        if len(set(zip(*texts.values(), strict=True))) >= kinds:
            break
    return texts


def _with_names(texts: Mapping[str, Column]) -> list[Column]:
    """A word stands without its parameter's name, unless two parameters share one."""
    distinct = {name: set(column) - {""} for name, column in texts.items()}
    uses = Counter(text for values in distinct.values() for text in values)

    def speak_for_themselves(values: Iterable[str]) -> bool:
        return all(_WORD.fullmatch(v) and not _VAGUE.fullmatch(v) and uses[v] == 1 for v in values)

    headings = {
        name: "" if speak_for_themselves(values) else f"{_text(name)} "
        for name, values in distinct.items()
    }
    return [[text and headings[name] + text for text in column] for name, column in texts.items()]


def texts_of(values: Sequence[Value]) -> list[str]:
    """Of one parameter, for a column of its own: rounded only as far as leaves them distinct."""
    return _shortest_texts({"": values})[""]


def _texts(values: Sequence[Value], digits: int) -> list[str]:
    @lru_cache(maxsize=None, typed=True)
    def text(value: Value) -> str:
        if not isinstance(value, float) or not math.isfinite(value):
            return _text(value)
        is_short = float(f"{value:.{_WRITTEN_DIGITS}g}") == value
        return _text(value) if is_short else _rounded(value, digits)

    return list(map(text, values))


def _rounded(number: float, digits: int) -> str:
    """With its trailing zeros, so that 0.999999 does not pass for 1."""
    is_wide = 10 ** (digits - 1) <= abs(number) < 1e9
    return f"{number:.0f}" if is_wide else with_short_exponent(f"{number:#.{digits}g}")


def _text(value: Value) -> str:
    """On one line."""
    if isinstance(value, str):
        return " ".join(without_controls(value).split())
    if isinstance(value, float):
        return with_short_exponent(str(value)).removesuffix(".0")
    return "" if value is None else str(value).lower()
