"""Running a playbook through ansible-runner, on those of a cluster's nodes that answer."""

import json
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ansible_mitogen

from playbooks.controller.downloads import direct_route
from provision.cluster import MAX_PARALLEL, Cluster
from provision.converge.ansible_inventory import PASSWORD, ansible_inventory
from provision.converge.events import EventReader
from provision.converge.outcome import OnStep, Outcome
from provision.converge.settings import PLAYBOOKS, settings_of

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
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # For macOS's libraries in Ansible's forks.
}
_MITOGEN = {
    "ANSIBLE_STRATEGY": "mitogen_linear",
    "ANSIBLE_STRATEGY_PLUGINS": f"{ansible_mitogen.__path__[0]}/plugins/strategy",
    "ANSIBLE_TIMEOUT": "60",  # It includes the start of that Python, on a node that may be busy.
}


def run_playbook(
    name: str,
    cluster: Cluster,
    nodes: Collection[str],
    variables: Mapping[str, object],
    outcome: Outcome,
    progress: OnStep,
    *,
    check: bool = False,
    skip_tags: Collection[str] = (),
    mitogen: bool = False,
    scratch: Path | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """Adds to the outcome. Raises NodeError only if Ansible itself fails.

    With `mitogen`, modules run in one lasting Python on each node, which is several times as fast.
    The temporary files, Ansible's too, are made in `scratch` if it is given.
    """
    import ansible_runner

    events = EventReader(cluster.inventory, outcome, progress)
    vault_password, abandoned = secrets.token_hex(16), threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="rayrig-", dir=scratch) as temp,
        ThreadPoolExecutor() as pool,
    ):
        hosts, limit, config = (Path(temp, n) for n in ("hosts.json", "limit", "ansible.cfg"))
        inventory = ansible_inventory(cluster, settings_of(cluster.inventory), vault_password)
        hosts.write_text(json.dumps(inventory))
        limit.write_text("\n".join(nodes))
        config.touch()  # Instead of one that the user keeps for other purposes.

        command = [sys.executable, "-P", "-c", _ANSIBLE_PLAYBOOK, str(PLAYBOOKS / name)]
        command += ["-i", str(hosts), "--limit", f"@{limit}", "-e", json.dumps(variables)]
        command += ["--forks", str(min(len(nodes), MAX_PARALLEL))]
        command += [f"--skip-tags={tag}" for tag in skip_tags]
        if check:
            command.append("--check")
        if any(PASSWORD in node.variables for node in cluster.inventory.nodes):
            command.append("--ask-vault-password")

        # With macOS's own proxy settings, which Ansible's workers cannot ask for.
        environment = _ENVIRONMENT | direct_route().variables | (_MITOGEN if mitogen else {})
        runner = ansible_runner.interface.init_runner(
            private_data_dir=temp,
            playbook=name,
            envvars=environment | {"ANSIBLE_CONFIG": str(config), "ANSIBLE_LOCAL_TEMP": temp},
            passwords={r"^Vault password:": vault_password},
            suppress_env_files=True,
            quiet=True,
            event_handler=events.read,
            cancel_callback=lambda: abandoned.is_set() or cancelled(),
        )
        runner.config.command = command
        runner.config.pexpect_timeout = 0.5  # How often it asks whether to cancel.
        try:
            # In a thread, so that Ctrl-C lands here and the runner lives to end Ansible.
            pool.submit(runner.run).result()
        finally:
            abandoned.set()
    events.finish()
