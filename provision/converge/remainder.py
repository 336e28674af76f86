"""The rest of a bring-up that has only started the head's services, so that a sweep can begin."""

import logging
from collections.abc import Callable
from threading import Thread

from provision.converge.outcome import Outcome
from provision.converge.settings import defaults, settings_of
from provision.errors import NodeError
from provision.node import Inventory
from provision.ssh.remote import Remote

_log = logging.getLogger(__name__)

_SPARE_SECONDS = 30


class Remainder:
    def __init__(self, so_far: Outcome, converge: Callable[[], Outcome]) -> None:
        self._told = {*so_far.notices, *so_far.failures.values()}
        self._converge = converge
        self._thread = Thread(target=self._run, daemon=True)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def begin(self, head: Remote, inventory: Inventory) -> None:
        """Wait for Ray's head, and go on in the background. Raises NodeError if it fails."""
        if self._thread.ident is None:
            settings = defaults() | settings_of(inventory)[head.node.name]
            seconds = int(str(settings["rayrig_start_seconds"]))
            wait = head.in_prefix('"$prefix/bin/rayrig-node" wait "$1"', str(seconds))
            head.run(wait, timeout=seconds + _SPARE_SECONDS)
            self._thread.start()

    def wait(self) -> None:
        if self.is_running:
            _log.info("Waiting for the nodes' set-up to end.")
            self._thread.join()

    def _run(self) -> None:
        try:
            outcome = self._converge()
            problems = [*outcome.notices, *outcome.failures.values()]
        except NodeError as error:
            problems = [str(error)]
        for message in dict.fromkeys(problems):
            if message not in self._told:
                _log.warning(message)
