"""Watches one attempt while the runner works on it."""

import contextlib
import functools
import time
from collections.abc import Callable

import psutil

from mltasks.engine.policy.asha import rung_of
from mltasks.engine.policy.capacity import JOINED_RAY
from mltasks.engine.worker.energy import EnergyMeter
from mltasks.engine.worker.process import Counters, RunnerProcess
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.runner.command import describe_exit
from mltasks.record import CANCELLED

_LOOK_SECONDS = 0.25
_RAY_LOOK_SECONDS = 1  # Joining Ray takes about as long, and finding that out is dear.
_IMPORT_SECONDS = 120  # Granted before the timeout starts to count.
_SCARCE = 0.08  # Of the node's memory. At 0.05 Ray starts ending workers of its own choice.
_MIB = 2**20


class Watchdog:
    """Enforces an attempt's limits, and passes on its reports, checkpoints and live files."""

    def __init__(
        self,
        runner: RunnerProcess,
        energy: EnergyMeter,
        *,
        timeout: float | None,
        memory: int,
        slots: int,
        holds_cores: bool,
        passes: Callable[[int, Message], bool],
        save_checkpoint: Callable[[], None],
        send_live_files: Callable[[], None],
        keep_import: Callable[[], None],
        is_disturbed: Callable[[], bool],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._runner, self._energy, self._holds_cores = runner, energy, holds_cores
        self._timeout, self._memory, self._slots = timeout, memory, slots
        self._passes, self._save_checkpoint = passes, save_checkpoint
        self._send_live_files = send_live_files
        self._importing = runner.trials == 0
        self._keep_import, self._is_disturbed = keep_import, is_disturbed
        self._is_cancelled = is_cancelled
        self._clock = time.monotonic()
        self._look_for_ray_at = self._clock + _RAY_LOOK_SECONDS
        self.started = time.time()
        self.finished: float | None = None  # When the trainer returned.
        self.obstacle: str | None = None  # Why the import cannot serve another trial.
        self.rungs: dict[int, Message] = {}  # The points that ASHA has judged.
        self.peak_memory = 0
        self.import_cpu_seconds = 0.0

    def outcome(self) -> Message:
        """Wait for the runner's answer. `untidy` in it means that the runner cannot be reused."""
        answer: Message = {}
        self._energy.start()
        look_at = save_at = time.monotonic() + _LOOK_SECONDS
        while True:
            try:
                with contextlib.suppress(TimeoutError):
                    answer |= self._handle(self._runner.channel.receive(_LOOK_SECONDS))
            except ConnectionError:
                return _unless(answer, _crash(self._runner.exit_status(wait=5)))
            if "usage" in answer:
                break
            self._send_live_files()
            self._energy.keep_up()
            if (now := time.monotonic()) >= save_at:
                self._save_checkpoint()
                save_at = _next_time(now)
            if (now := time.monotonic()) >= look_at:
                if failure := self._check_limits():
                    return _unless(answer, failure)
                look_at = _next_time(now)
        return answer if "ending" in answer else answer | _crash(answer["status"])

    def _handle(self, message: Message) -> Message:
        """Reply if the runner waits for that. Gives what the message adds to its answer."""
        if "imported" in message:
            self.obstacle = message["obstacle"]
            if not self.obstacle:
                self._runner.temp.keep_import()
                self._keep_import()
            self._importing, self._clock, self.started = False, time.monotonic(), time.time()
            self._runner.reported = Counters(*message["totals"])
            self.import_cpu_seconds = self._runner.reported.cpu
            self._energy.start()
            self._runner.channel.send()
        elif "point" in message:
            point = dict(message["point"])
            rung = rung_of(point.pop("epoch"))
            if is_new := rung > max(self.rungs, default=0):
                self.rungs[rung] = point
            self._runner.channel.send(stop=is_new and not self._passes(rung, point))
        else:
            self.finished = self.finished or time.time()
            return message
        return {}

    def _check_limits(self) -> Message | None:
        if (status := self._runner.exit_status()) is not None:  # A child holds the channel open.
            return _crash(status)
        if self._is_cancelled():
            return _failure(CANCELLED) | {"ending": "stopped"}
        if self._is_disturbed():
            return _failure("a file that it shares with other trials was written to")
        if self._holds_cores and time.monotonic() > self._look_for_ray_at:
            self._look_for_ray_at = time.monotonic() + _RAY_LOOK_SECONDS
            if self._runner.has_joined_ray():
                return _failure(JOINED_RAY) | {"ending": "lost"}
        grace = _IMPORT_SECONDS if self._importing else 0
        if self._timeout and time.monotonic() - self._clock > self._timeout + grace:
            return _failure(
                f"timed out after {self._timeout:g} s. Raise --timeout if it needs more."
            )
        used, _ = self._runner.measure()
        self.peak_memory = max(self.peak_memory, used)
        if 0 < self._memory < used:
            return _failure(
                f"out of memory: it used {used // _MIB} MiB of the {self._memory // _MIB} MiB "
                "that its row reserves. Raise the row's memory."
            )
        greedy = not self._memory and used > _node_memory() / self._slots
        if greedy and psutil.virtual_memory().available < _node_memory() * _SCARCE:
            return _failure(
                f"out of memory: it held {used // _MIB} MiB when the node ran short. "
                "Lower --slots, or reserve memory for it in a memory column."
            )
        return None


@functools.cache
def _node_memory() -> int:
    return psutil.virtual_memory().total


def _next_time(began: float) -> float:
    """A check gets rarer if it is dear, so that it takes about 2% of the time at most."""
    return began + max(_LOOK_SECONDS, min(5, 50 * (time.monotonic() - began)))


def _unless(answer: Message, failure: Message) -> Message:
    """A trainer that has returned keeps its result, whatever happens as its process ends."""
    return answer | {"untidy": True} if "ending" in answer else failure


def _crash(status: int | None) -> Message:
    """Lost rather than failed: the cause may lie outside the trial."""
    how = "closed its connection to rayrig" if status is None else describe_exit(status)
    hint = ", perhaps for lack of memory" if status == -9 else ""
    return _failure(f"the trial's process {how}{hint}") | {"ending": "lost", "quote_log": True}


def _failure(error: str) -> Message:
    return {"ending": "failed", "error": error, "untidy": True}
