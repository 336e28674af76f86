"""The output of trials, as `logs` gives it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mltasks.record import Attempt


@dataclass(frozen=True)
class LogLine:
    """A line of a trial's log, without its line end or colours."""

    trial: str
    label: str  # Such as "lr 0.1, adam, seed 2", or "row 3" where nothing varies.
    attempt: int
    node: str
    text: str
    is_ended: bool = True  # If not, as with a progress bar, the trial's next line replaces it.


@dataclass(frozen=True)
class Output:
    """What is new in an attempt's log."""

    attempt: Attempt
    label: str
    lines: Sequence[str]
    unended: str = ""  # The line after them, such as a progress bar. The next output replaces it.

    def __iter__(self) -> Iterator[LogLine]:
        source = (self.attempt.trial, self.label, self.attempt.number, self.attempt.node)
        yield from (LogLine(*source, text) for text in self.lines)
        if self.unended:
            yield LogLine(*source, self.unended, is_ended=False)
