"""Ansible's events, read as progress, changes, notices and failures."""

import re
import time
from typing import Any

from provision.converge.outcome import WAITING, Change, NodeStep, OnStep, Outcome
from provision.errors import NodeError
from provision.node import Inventory
from provision.ssh.failures import explain, last_lines

_BOOKKEEPING = re.compile(r"set_fact|include_|debug|fail|meta")
# Ansible's account of how an error came up, which says nothing to a user.
_PREAMBLE = re.compile(r"^Task failed: (.*plugin '[\w.]+' failed: )?")


class EventReader:
    def __init__(self, inventory: Inventory, outcome: Outcome, progress: OnStep) -> None:
        self._logins = {node.name: node.login for node in inventory.nodes}
        self._outcome, self._progress = outcome, progress
        self._notices: dict[str, list[str]] = {}
        self._step, self._since = "Start Ansible", time.monotonic()
        self._printed: list[str] = []
        self._recap: dict[str, Any] | None = None

    def read(self, event: dict[str, Any]) -> bool:
        """Returns False, which keeps the runner from writing the event to disk."""
        data = event.get("event_data", {})
        node, step, result = data.get("host", ""), data.get("task", ""), data.get("res", {})
        match event["event"]:
            case "runner_on_start" if _BOOKKEEPING.search(data["task_action"]):
                self._begin("Plan")
            case "runner_on_start":
                self._begin(step)
                self._progress(NodeStep(node, step))
            case "runner_on_ok" | "runner_on_skipped":
                if result.get("changed"):
                    self._outcome.changes.append(Change(node, step, _details(result)))
                if result and data["task_action"].endswith("debug"):
                    self._notices.setdefault(result["msg"], []).append(node)
                self._progress(NodeStep(node, WAITING))
            case "runner_on_failed" | "runner_on_unreachable":
                message = f'{node}, at "{step}": {self._cause(node, result)}'
                self._outcome.fail({node: message}, self._progress)
            case "playbook_on_stats":
                self._recap = data
            case _:
                self._printed.append(event.get("stdout", ""))
        return False

    def finish(self) -> None:
        self._begin("")
        if self._recap is None:
            raise NodeError("Ansible failed:\n" + last_lines("\n".join(self._printed), 15))
        # Such as by an error in an included file, which is the event of no task.
        lost = [*self._recap["failures"], *self._recap["dark"]]
        self._outcome.fail({node: f"{node} did not finish." for node in lost}, self._progress)
        self._outcome.notices += [f"{', '.join(on)}: {text}" for text, on in self._notices.items()]

    def _cause(self, node: str, result: dict[str, Any]) -> str:
        failed = next((item for item in result.get("results", []) if item.get("failed")), result)
        # Of a command, Ansible's own message says only that its status is not zero.
        said = failed.get("stderr") or failed.get("module_stderr")
        cause = str(said or failed.get("msg", "Its output is hidden, as it holds a secret."))
        if result.get("unreachable"):
            return f"The node {explain(self._logins[node], cause)}"
        return _PREAMBLE.sub("", cause)

    def _begin(self, step: str) -> None:
        now = time.monotonic()
        self._outcome.spend(self._step, now - self._since)
        self._step, self._since = step, now


def _details(result: dict[str, Any]) -> tuple[str, ...]:
    """The files or services that a task changed, as far as its result names them."""
    changed = (each for each in result.get("results", [result]) if each.get("changed"))
    names = (each.get("dest") or each.get("path") or each.get("item") for each in changed)
    return tuple(name for name in names if isinstance(name, str))
