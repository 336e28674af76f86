"""Steps that the tests of a running cluster share."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from provision.converge.settings import PLAYBOOKS
from tests.command_line import RAYRIG, rayrig_json
from tests.lab.nodes import ssh

NODES = ["node0", "node1", "node2"]


def edited_list(lab, folder, nodes=NODES, **variables):
    """The lab's node list with only these nodes. Keywords give a node's, or `all`, variables."""
    document = yaml.safe_load(lab.inventory.read_text())["all"]
    hosts = {n: v for group in document["children"].values() for n, v in group["hosts"].items()}
    chosen = {name: hosts[name] | variables.get(name, {}) for name in nodes}
    shared = document["vars"] | variables.get("all", {})
    path = folder / "nodes.yml"
    path.write_text(json.dumps({"all": {"vars": shared, "hosts": chosen}}))
    return path


def alive(inventory):
    return [n["name"] for n in rayrig_json("status", "-i", inventory)["nodes"] if n["alive"]]


def changed_steps(document):
    return {(change["node"], change["step"]) for change in document["changes"]}


def driver(code):
    """A shell line that runs Python on the head, with Ray connected."""
    program = f"import os, time, ray\nray.init(log_to_driver=False, logging_level=40)\n{code}"
    return f"/opt/rayrig/bin/in-env python -c {shlex.quote(program)}"


def ray_processes(lab, node):
    return ssh(lab, node, "pgrep -x 'raylet|gcs_server'")


@contextmanager
def opened(inventory, *arguments):
    command = [RAYRIG, "open", "-i", inventory, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


def ansible_playbook(inventory, *arguments, playbook=PLAYBOOKS / "site.yml"):
    """Run site.yml as a user of plain Ansible would, from anywhere. Gives what it printed."""
    program = Path(sys.executable).with_name("ansible-playbook")
    result = subprocess.run(
        [program, "-i", inventory, playbook, *arguments],
        cwd=inventory.parent,
        env=os.environ | {"LC_ALL": "C.UTF-8", "ANSIBLE_SSH_CONTROL_PATH_DIR": inventory.parent},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
