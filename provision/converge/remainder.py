"""The rest of a bring-up that has only started the head's services, so that a sweep can begin."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from provision.converge.outcome import Outcome
from provision.converge.settings import settings_in_effect
from provision.errors import NodeError
from provision.node import Inventory
from provision.ssh.remote import Remote

_log = logging.getLogger("rayrig.bring_up")

_SPARE_SECONDS = 30


def wait_for_services(node: Remote, inventory: Inventory) -> None:
    """Raises NodeError with the log of one that fails."""
    settings = settings_in_effect(inventory)[node.node.name]
    seconds = int(str(settings["rayrig_start_seconds"]))
    wait = node.in_prefix('"$prefix/bin/rayrig-node" wait "$1"', str(seconds))
    node.run(wait, timeout=seconds + _SPARE_SECONDS)


class Remainder:
    def __init__(self, so_far: Outcome, bring_up: Callable[..., Outcome]) -> None:
        self._told = {*so_far.notices, *so_far.failures.values()}
        self._bring_up, self._cancelled = bring_up, Event()
        self._thread = Thread(target=self._run)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_interrupted(self) -> bool:
        return self._cancelled.is_set()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """It goes on after the block, unless that ends with an error or Ctrl-C."""
        if self._thread.ident is None:
            self._thread.start()
        try:
            yield
        except BaseException:
            self._cancelled.set()
            self._thread.join()
            raise

    def wait(self) -> None:
        if self.is_running:
            _log.info("Waiting for the nodes' set-up to end.")
            with self.in_background():
                self._thread.join()

    def _run(self) -> None:
        try:
            outcome = self._bring_up(cancelled=self._cancelled.is_set)
            problems = [*outcome.notices, *outcome.failures.values()]
        except NodeError as error:
            problems = [str(error)]
        if problems and self._cancelled.is_set():
            problems = ["The nodes' set-up was interrupted. The next sweep or `up` finishes it."]
        for message in dict.fromkeys(problems):
            if message not in self._told:
                _log.warning(message)
