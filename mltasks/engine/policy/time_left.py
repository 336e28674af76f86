"""How long a job will still take, where there are grounds to say.

The sum is made twice: as expected, and with every doubt going against it. If the two are far apart,
there is no answer.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mltasks.engine.job import Rules
from mltasks.engine.policy.capacity import Assignment, at_once
from mltasks.engine.policy.estimate import Estimator, Floats
from mltasks.engine.policy.series import Series
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt, Machine

_LEAST_OBSERVATIONS = 2
_DEVIATIONS = 1.5  # Between the expected and the worst case,
_MOST_RATIO = 2.5  # which may take so many times as long.
_MOST_OVERDUE = 0.25  # Of the running trials. With more, the finished ones are no guide.
_AFTER_EPOCHS = 0.1  # Of a trial's time, which its last evaluation and its saving may add.
_SECONDS_PER_TRIAL = 0.0005  # Between two fits, each of which touches every trial.


@dataclass(frozen=True)
class Load:
    """The running trials of a job, and its nodes."""

    running: Collection[Assignment]
    ends: Mapping[str, float]  # Of those whose epochs tell, by trial.
    machines: Sequence[Machine]
    usable: float = 1  # The share of their slots that no other work holds.


class TimeLeft:
    def __init__(
        self, trials: Sequence[Trial], rules: Rules, estimator: Estimator, series: Series
    ) -> None:
        """The estimator is of those trials, and has observed nothing."""
        self._rules, self._estimator = rules, estimator.copy()
        self._series = series
        self._index = {trial.id: index for index, trial in enumerate(trials)}
        self._kinds: dict[Needs, int] = {}
        kinds = [self._kinds.setdefault(trial.needs, len(self._kinds)) for trial in trials]
        self._kind_of = np.array(kinds, dtype=int)
        self._at_once: dict[tuple[Needs, str], int] = {}  # By node.
        self._fit, self._fitted_at, self._fitted_on = self._estimator, -math.inf, 0

    def observe(self, attempt: Attempt) -> None:
        """A failure or a cancelled trial says nothing of how long the others will take."""
        is_usual = attempt.ending in ("done", "stopped") and not attempt.is_cancelled
        if is_usual and (seconds := attempt.trial_seconds) is not None:
            seconds += attempt.startup_seconds + attempt.transfer_seconds
            self._estimator.observe(self._index[attempt.trial], attempt.node, seconds)

    def seconds(
        self, load: Load, waiting: NDArray[np.bool_], unproposed: int, now: float
    ) -> float | None:
        """`unproposed` is how many more trials a search will choose."""
        if not (load.machines and load.usable > 0):
            return None
        fit = self._refit(load, now)
        remainders = [self._remainder(each, load.ends, now) for each in load.running]
        overdue = sum(is_overdue for *_, is_overdue in remainders)
        counts = waiting.astype(np.float64) + unproposed / max(1, len(waiting))
        needs_fit = counts.any() or any(each.trial.id not in load.ends for each in load.running)
        if needs_fit and fit.observations < _LEAST_OBSERVATIONS:
            return None
        if overdue > _MOST_OVERDUE * len(remainders):
            return None
        usual = fit.seconds * math.exp(fit.noise**2 / 2)  # The mean, where that is the median.
        likely, worst = (
            self._makespan(load, [each[case] for each in remainders], seconds, counts)
            for case, seconds in enumerate([usual, usual * np.exp(_DEVIATIONS * fit.doubt)])
        )
        return likely if math.isfinite(worst) and worst <= _MOST_RATIO * likely else None

    def _refit(self, load: Load, now: float) -> Estimator:
        """A running trial whose end is known counts as observed, unless ASHA may stop it."""
        ends = {} if self._rules.asha else load.ends
        evidence = self._estimator.observations + len(ends)
        is_due = now > self._fitted_at + len(self._index) * _SECONDS_PER_TRIAL
        if is_due or evidence > 2 * self._fitted_on:
            self._fit, self._fitted_at, self._fitted_on = self._estimator.copy(), now, evidence
            for attempt in (each.attempt for each in load.running if each.trial.id in ends):
                index = self._index[attempt.trial]
                seconds = (ends[attempt.trial] - attempt.started) / self._series.own_share[index]
                self._fit.observe(index, attempt.node, seconds)
            self._fit.refit()
        return self._fit

    def _remainder(
        self, running: Assignment, ends: Mapping[str, float], now: float
    ) -> tuple[float, float, bool]:
        """The expected seconds, those of the worst case, and whether it has outlasted even that."""
        attempt, fit = running.attempt, self._fit
        if (end := ends.get(attempt.trial)) is not None:
            return end - now, end - now + _AFTER_EPOCHS * (end - attempt.started), False
        elapsed = now - attempt.started
        if (index := self._index.get(attempt.trial)) is None:  # An edit is ending it.
            return 0, 0, False
        usual = fit.seconds[index] * self._series.own_share[index] * fit.slowness(attempt.node)
        worst = usual * math.exp(_DEVIATIONS * math.hypot(fit.doubt[index], fit.noise))
        # One that is late may take as long again.
        return max(0, usual - elapsed), max(worst - elapsed, 2 * elapsed - usual), elapsed > worst

    def _makespan(
        self, load: Load, remainders: list[float], seconds: Floats, counts: Floats
    ) -> float:
        if not counts.any():
            return float(max(remainders, default=0))
        rates = np.array([self._rate(needs, load) for needs in self._kinds])[self._kind_of]
        if not rates[waits := counts > 0].all():  # No node that is there can run one of them.
            return math.inf
        in_turn = self._series.with_followers(seconds)
        seconds = seconds * self._series.own_share
        behind, seconds = in_turn - seconds, np.minimum(seconds, self._rules.timeout or math.inf)
        ends = list(remainders)
        busy = float((counts * seconds)[waits] @ (1 / rates[waits]))
        for running, remainder in zip(load.running, remainders, strict=True):
            if (index := self._index.get(running.trial.id)) is not None and rates[index]:
                busy += remainder / self._fit.slowness(running.attempt.node) / rates[index]
                ends.append(remainder + behind[index])
        longest = (seconds + behind)[counts >= 1].max(initial=0)
        return float(max(busy, min(remainders, default=0) + longest, *ends))

    def _rate(self, needs: Needs, load: Load) -> float:
        """How many such trials run at once, counting those on a slow node as less than one."""
        if needs.alone:
            return 1
        rate = 0.0
        for machine in load.machines:
            if (key := (needs, machine.name)) not in self._at_once:
                self._at_once[key] = at_once(needs, machine)
            rate += self._at_once[key] / self._fit.slowness(machine.name)
        return load.usable * rate
