"""Running a playbook through ansible-runner, and turning its events into an outcome."""

import json
import re
import secrets
import sys
import tempfile
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from provision.cluster import MAX_PARALLEL, Cluster
from provision.converge.hosts import PASSWORD, ansible_inventory
from provision.converge.outcome import Change, Outcome, Progress, Step
from provision.converge.settings import PLAYBOOKS
from provision.errors import NodeError
from provision.ssh.failures import explain, last_lines

# This Python's own Ansible, which need not be on PATH. The runner has it ignore hang-ups, so that
# it would go on changing nodes after rayrig was killed.
_ANSIBLE_PLAYBOOK = (
    "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL);"
    "from ansible.cli.playbook import main; main()"
)
_ENVIRONMENT = {
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_INVENTORY_ENABLED": "yaml",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1",
    "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
}
_BOOKKEEPING = re.compile(r"set_fact|include_|debug|fail|meta")


@dataclass
class Play:
    """One run of a playbook on those of a cluster's nodes that answer."""

    cluster: Cluster
    settings: Mapping[str, Mapping[str, object]]
    outcome: Outcome
    progress: Progress
    _notices: dict[str, list[str]] = field(default_factory=dict)
    _step: str = "Start Ansible"
    _since: float = field(default_factory=time.monotonic)
    _said: list[str] = field(default_factory=list)

    def run(
        self, name: str, nodes: Collection[str], variables: dict[str, object], check: bool = False
    ) -> None:
        import ansible_runner

        vault_password = secrets.token_hex(16)
        with tempfile.TemporaryDirectory(prefix="rayrig-") as temp:
            hosts, limit, config = (Path(temp, n) for n in ("hosts.json", "limit", "ansible.cfg"))
            inventory = ansible_inventory(self.cluster, self.settings, vault_password)
            hosts.write_text(json.dumps(inventory))
            limit.write_text("\n".join(nodes))
            config.touch()  # Instead of one that the user keeps for other purposes.
            command = [sys.executable, "-P", "-c", _ANSIBLE_PLAYBOOK, str(PLAYBOOKS / name)]
            command += ["-i", str(hosts), "--limit", f"@{limit}", "-e", json.dumps(variables)]
            command += ["--forks", str(min(len(nodes), MAX_PARALLEL))] + ["--check"] * check
            if any(PASSWORD in node.variables for node in self.cluster.inventory.nodes):
                command.append("--ask-vault-password")
            runner = ansible_runner.interface.init_runner(
                private_data_dir=temp,
                playbook=name,
                envvars=_ENVIRONMENT | {"ANSIBLE_CONFIG": str(config)},
                passwords={r"^Vault password:": vault_password},
                suppress_env_files=True,
                quiet=True,
                event_handler=self._handle,
                cancel_callback=lambda: False,  # Without one, it takes over Ctrl-C.
            )
            runner.config.command = command
            runner.run()
        self._begin("")
        self.outcome.notices += [f"{', '.join(on)}: {text}" for text, on in self._notices.items()]
        if runner.rc and not self.outcome.failures.keys() & set(nodes):
            raise NodeError(f"Ansible failed:\n{last_lines(chr(10).join(self._said), 15)}")

    def _handle(self, event: dict[str, Any]) -> bool:
        data = event.get("event_data", {})
        node, step, result = data.get("host", ""), data.get("task", ""), data.get("res", {})
        match event["event"]:
            case "runner_on_start":
                is_work = not _BOOKKEEPING.search(data.get("task_action", ""))
                self._begin(step if is_work else "Plan")
                if is_work:
                    self.progress(Step(node, step))
            case "runner_on_skipped":
                self.progress(Step(node, "Waiting"))
            case "runner_on_ok":
                self._note(node, step, data["task_action"], result)
            case "runner_on_failed" | "runner_on_unreachable":
                self.outcome.fail({node: self._failure(node, step, result)}, self.progress)
            case _:
                self._said.append(event.get("stdout", ""))
        return False  # Do not keep the event on disk.

    def _note(self, node: str, step: str, action: str, result: dict[str, Any]) -> None:
        if result.get("changed"):
            self.outcome.changes.append(Change(node, step, tuple(result.get("details", ()))))
        if action.endswith("debug"):
            self._notices.setdefault(result["msg"], []).append(node)
        self.progress(Step(node, "Waiting"))

    def _failure(self, node: str, step: str, result: dict[str, Any]) -> str:
        failed = next((item for item in result.get("results", []) if item.get("failed")), result)
        cause = str(failed.get("msg", "Its output is hidden, as it holds a secret."))
        if result.get("unreachable"):
            login = next(n.login for n in self.cluster.inventory.nodes if n.name == node)
            cause = f"The node {explain(login, cause)}"
        # Ansible's own account of how the error came up says nothing to a user.
        cause = re.sub(r"^Task failed: (.*plugin '[\w.]+' failed: )?", "", cause)
        return f'{node}, at "{step}": {cause}'

    def _begin(self, step: str) -> None:
        now = time.monotonic()
        self.outcome.spend(self._step, now - self._since)
        self._step, self._since = step, now
