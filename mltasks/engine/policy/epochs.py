"""When running trials will end, by the pace of their epochs."""

import math
from collections.abc import Callable, Collection, Mapping

from mltasks.engine.policy.capacity import Assignment
from mltasks.plan import Trial
from mltasks.record import Attempt
from rayrig_common.messages import key_of

_NAMES = frozenset(
    f"{before}{noun}"
    for before in ("", "n", "nb", "num", "max", "total", "train", "numtrain", "trainermax")
    for noun in ("epochs", "epoch")
)
_LOOK_SECONDS = 2  # Between two looks at the curves,
_SECONDS_PER_CURVE = 0.02  # or so many for each, if that is longer.
_STALLED = 2  # Once a report is so many times as late as any before it, the pace says nothing.


def planned_epochs(trial: Trial) -> float | None:
    """From a column named like `epochs` or `max_epochs`, if there is just one."""
    values = [value for name, value in trial.params.items() if key_of(name) in _NAMES]
    match values:
        case [int() | float() as epochs] if epochs > 0:
            return epochs
    return None


class Paces:
    """Looks at the curves now and then. `last_point` gives the last point of an attempt's."""

    def __init__(self, last_point: Callable[[Attempt], Mapping[str, float]]) -> None:
        self._last_point = last_point
        self._paces: dict[tuple[str, int], _Pace] = {}
        self._look_at = 0.0

    def ends(self, running: Collection[Assignment], now: float) -> dict[str, float]:
        """The time of the last epoch, for each trial whose epochs give grounds for that."""
        pause = max(_LOOK_SECONDS, len(running) * _SECONDS_PER_CURVE)
        if now >= self._look_at:
            self._look_at = now + pause
            self._look([each for each in running if now > each.attempt.started + pause], now)
        paces = ((each.trial.id, self._paces.get(_key(each))) for each in running)
        return {trial: end for trial, pace in paces if pace and (end := pace.end(now, pause))}

    def _look(self, running: list[Assignment], now: float) -> None:
        before, self._paces = self._paces, {}
        for each in running:
            epochs = planned_epochs(each.trial)
            # A curve that is empty again has had a draft, whose epoch had not ended.
            if epochs and (epoch := self._last_point(each.attempt).get("epoch")) is not None:
                pace = self._paces[_key(each)] = before.get(_key(each)) or _Pace(epochs)
                pace.see(epoch, now)


class _Pace:
    """Of one attempt, which need not have begun at once, nor at epoch 0."""

    def __init__(self, epochs: float) -> None:
        self._epochs = epochs
        self._first_epoch = self._epoch = -math.inf
        self._first_time = self._time = self._longest_wait = 0.0

    def see(self, epoch: float, now: float) -> None:
        if epoch < self._epoch:  # Another fold or stage, and no telling how many follow.
            self._epochs = 0
        elif epoch > self._epoch:
            if math.isinf(self._epoch):
                self._first_epoch, self._first_time = epoch, now
            else:
                self._longest_wait = max(self._longest_wait, now - self._time)
            self._epoch, self._time = epoch, now

    def end(self, now: float, lateness: float) -> float | None:
        """Each epoch was seen up to `lateness` after its report."""
        seconds = self._time - self._first_time
        if seconds < 2 * lateness or now - self._time > _STALLED * self._longest_wait + lateness:
            return None
        epochs_left = self._epochs - self._epoch
        end = self._time + epochs_left * seconds / (self._epoch - self._first_epoch)
        return end if end > now else None


def _key(assignment: Assignment) -> tuple[str, int]:
    return assignment.attempt.trial, assignment.attempt.number
