"""The best combination of a sweep, and those that lack a seed, in words."""

from collections.abc import Iterator, Sequence

from mltasks.goal import Goal
from mltasks.plan import Trial
from mltasks.results.ranking import Ranked
from mltasks.results.trial_results import choice_of
from rayrig.formatting import listed
from rayrig.sweeps.progress import Best
from rayrig_common.messages import rounded

_NAMED = 4


def in_words(best: Best, choice: str = "") -> str:
    """`loss 0.23 (lower is better) with opt=adam in row 2, the mean of 3 seeds`."""
    way = Goal(best.metric, best.direction, stated=not best.assumed).way
    value = rounded(best.value)
    text = f"{best.metric} {value} ({way}){choice and ' with '}{choice} in row {best.row}"
    if best.seeds < best.planned_seeds:
        return f"{text}, from only {best.seeds} of {best.planned_seeds} seeds"
    return f"{text}, the mean of {best.seeds} seeds" if best.seeds > 1 else text


def best_in_words(best: Ranked, goal: Goal, trials: Sequence[Trial]) -> str:
    return in_words(Best.of(best, goal), _choice(best.best, trials))


def ranking_warnings(
    ranking: Sequence[Ranked], goal: Goal, trials: Sequence[Trial]
) -> Iterator[str]:
    """What a reader must know before trusting the best."""
    if incomplete := [ranked for ranked in ranking if ranked.incomplete]:
        names = [_named(ranked, trials) for ranked in incomplete[:_NAMED]]
        names += [f"{len(incomplete) - _NAMED:,} more"] * (len(incomplete) > _NAMED)
        yield (
            "Incomplete, and so ranked below any combination with a number from every seed: "
            f"{listed(names, len(names))}."
        )
    if warning := goal.warning(in_flow=any(trial.step for trial in trials)):
        yield warning


def _named(ranked: Ranked, trials: Sequence[Trial]) -> str:
    choice = _choice(ranked.best, trials)
    where = f"{choice}{choice and ' in '}row {ranked.best.row}"
    return f"{where} ({rounded(ranked.mean)} from {ranked.incomplete} seeds)"


def _choice(trial: Trial, trials: Sequence[Trial]) -> str:
    return choice_of(trial, [other for other in trials if other.row == trial.row])
