"""The best combination of a sweep, and those that lack a seed, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from mltasks.goal import Goal
from mltasks.record import Record
from mltasks.results.combinations import Combination, combinations_in
from mltasks.results.lead import lead_of
from mltasks.results.ranking import Spread
from rayrig.formatting import listed
from rayrig.sweeps.progress import Best
from rayrig_common.messages import rounded

_NAMED = 4


def in_words(best: Best) -> str:
    """`loss 0.23 ± 0.01 (lower is better) with lr 0.01, adam in row 2, the mean of 3 seeds`."""
    way = Goal(best.metric, best.direction, stated=not best.assumed).way
    value = rounded(best.value)
    if best.std is not None:
        value += f" ± {Spread(best.seeds, best.value, best.std).deviation_in_words}"
    text = f"{best.metric} {value} ({way}){best.label and ' with '}{best.label} in row {best.row}"
    if best.seeds < best.planned_seeds:
        return f"{text}, from only {best.seeds} of {best.planned_seeds} seeds"
    return f"{text}, the mean of {best.seeds} seeds" if best.seeds > 1 else text


class Standings:
    """What a summary says of the ranking of a sweep, or of one that is a flow's step."""

    def __init__(self, record: Record) -> None:
        self._record, goal = record, record.goal
        self._combinations = combinations_in(record)
        self.ranking = [each for each in self._combinations if each.ranked]
        self.best = next(self._as_bests(self.ranking), None)
        leaders = self.ranking[:2]
        self.lead = lead_of(leaders[0], leaders[1], goal) if goal and len(leaders) > 1 else None

    def as_json(self) -> dict[str, object]:
        incomplete = self._as_bests([each for each in self.ranking if each.incomplete])
        return {
            "best": self.best and asdict(self.best),
            "lead": self.lead and asdict(self.lead),
            "incomplete": list(map(asdict, incomplete)),
        }

    def warnings(self) -> Iterator[str]:
        """What a reader must know before trusting the best."""
        if incomplete := [each for each in self.ranking if each.incomplete]:
            yield (
                "Incomplete, and so ranked below any combination with a number from every seed: "
                f"{_named(incomplete)}."
            )
        unranked = [each for each in self._combinations if each.has_faults and not each.ranked]
        if unranked and self.ranking:
            yield f"Not ranked, for lack of any number: {_named(unranked)}."
        goal, in_flow = self._record.goal, any(trial.step for trial in self._record.plan.trials)
        if goal and (warning := goal.warning(in_flow=in_flow)):
            yield warning

    def _as_bests(self, combinations: Sequence[Combination]) -> Iterator[Best]:
        for each in combinations:
            if each.ranked and self._record.goal:
                yield Best.of(each.ranked, self._record.goal, each.description)


def _named(combinations: Sequence[Combination]) -> str:
    def name(each: Combination) -> str:
        mean = f"{rounded(each.spread.mean)} from {each.incomplete} seeds; " if each.spread else ""
        return f'"{each.label}" ({mean}{each.lacks_in_words})'

    names = list(map(name, combinations[:_NAMED]))
    names += [f"{len(combinations) - _NAMED:,} more"] * (len(combinations) > _NAMED)
    return listed(names, len(names))
