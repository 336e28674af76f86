"""How a watched sweep stands, in the words of the page's status line."""

import time
from dataclasses import dataclass
from typing import Literal, Self

from mltasks.engine.entries import JobState
from rayrig.sweeps.updater import Updater
from rayrig.watching import budget
from rayrig.watching.budget import AT_EASE, Pace

Tone = Literal["live", "waiting", "ended", "trouble"]

_ENDINGS = {
    "complete": "has ended.",
    "stopped": "was stopped.",
    "deadline": "has ended, since its deadline has come.",
    "max_fails": "has ended, since as many trials failed as --max-fails allows.",
}


@dataclass(frozen=True)
class Status:
    state: JobState
    problem: str | None
    now: float | None  # On the journal's clock. None unless the run folder is known to be current.
    pace: Pace

    @classmethod
    def of(cls, state: JobState, updater: Updater) -> Self:
        if state.ending:
            return cls(state, None, None, AT_EASE)
        problem = updater.problem
        now = time.time() + updater.clock_ahead if updater.is_current and not problem else None
        return cls(state, problem, now, AT_EASE if updater.is_remote else budget.beside_trials())

    @property
    def has_ended(self) -> bool:
        return self.state.ending is not None

    def line(self, subject: str) -> tuple[Tone, str]:
        """`subject` is "sweep" or "flow"."""
        if self.state.ending in _ENDINGS:
            return "ended", f"The {subject} {_ENDINGS[self.state.ending]}"
        if self.has_ended:
            return "trouble", f"The {subject} has ended. {self.state.problem}"
        if self.problem:
            return "trouble", f"No news of the {subject}. {self.problem}"
        if self.now is None:
            return "waiting", "Asking the head for news."
        if self.state.waits_for:
            return "waiting", self.state.waits_for
        return "live", f"The {subject} is running, and this page follows it."
