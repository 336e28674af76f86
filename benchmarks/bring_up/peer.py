"""`ray up` with its local provider, given every advantage that its configuration allows.

Its set-up commands install the same packages with the same fast tools, from a conda list that is
already solved. It starts no monitor, has no token, and is not charged for installing rsync.
"""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from benchmarks.bring_up.testbed import seconds_of, ssh
from benchmarks.programs import RAY
from playbooks.controller import conda
from provision.lab.lab import Lab
from provision.lab.options import USER
from provision.node_lock import NODE_LOCK, locked_versions

SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_AUTH_MODE": "disabled",
    "RAY_UP_enable_autoscaler_v2": "0",  # With the default, the local provider starts no worker.
    "SSL_CERT_FILE": "/etc/ssl/certs/ca-certificates.crt",
}
APT = "sudo apt-get update -qq && sudo apt-get install -qqy --no-install-recommends"
# The policy file keeps Debian from starting a Netdata with its default settings, which call home.
PREPARE = f"""
    set -e
    echo {{}} > ray_bootstrap_config.yaml
    printf '%s\\n' {" ".join(f"{name}={value}" for name, value in SWITCHES.items())} |
        sudo tee -a /etc/environment
    printf '#!/bin/sh\\nexit 101\\n' | sudo install /dev/stdin /usr/sbin/policy-rc.d
    {APT} rsync
    sudo rm /var/lib/apt/lists/*_*
"""
MONITORS = f"{APT} atop netdata-core netdata-web"
PYTHON = "~/kit/micromamba create --yes --quiet --no-pyc --prefix ~/env --file ~/kit/conda.txt"
PIP = "~/env/bin/uv pip install --quiet --python ~/env/bin/python"
LOCKED = f"{PIP} --require-hashes --no-deps -r ~/kit/requirements.lock"
COMPILE = "~/env/bin/python -c 'import tensorflow, keras, gensim, pandas'"  # As rayrig does.
JOINED = "timeout 900 sh -c 'until pgrep -x raylet; do sleep 0.5; done'"


def check_rsync() -> None:
    if not shutil.which("rsync"):
        sys.exit("`ray up` needs rsync on this machine.")


class RayUp:
    def __init__(self, lab: Lab, set_up: list[str]) -> None:
        self._lab = lab
        folder = str(lab.folder)
        self.variables = os.environ | SWITCHES | {"HOME": folder, "RAY_TMPDIR": folder}
        self._config = lab.folder / "ray-up.yaml"
        self._config.write_text(yaml.safe_dump(self._configuration(set_up)))
        self._on_every_node(PREPARE)

    def cold_seconds(self) -> float:
        """Until every node runs Ray. The command returns earlier, before it has begun a worker."""
        start = time.monotonic()
        self.seconds()
        self._on_every_node(JOINED)
        return time.monotonic() - start

    def seconds(self, *options: str) -> float:
        return seconds_of(*self.command("up", "--yes", *options), env=self.variables)[0]

    def command(self, action: str, *arguments: str | Path) -> list[str | Path]:
        return [RAY, action, "--no-config-cache", "--disable-usage-stats", self._config, *arguments]

    def _configuration(self, set_up: list[str]) -> dict[str, object]:
        machine = os.uname().machine
        packages = self._lab.folder / "conda.txt"
        specs = [f"python=={locked_versions()['python']}", "pip", "uv"]
        packages.write_text(conda.explicit_list(specs, machine))
        head, *workers = (node.login_address for node in self._lab.layout.nodes)
        return {
            "cluster_name": "peer",
            "provider": {"type": "local", "head_ip": head, "worker_ips": workers},
            "auth": {"ssh_user": USER, "ssh_private_key": str(self._lab.key)},
            "upscaling_speed": len(workers),
            "file_mounts": {
                "~/kit/micromamba": str(conda.micromamba(machine)),
                "~/kit/conda.txt": str(packages),
                "~/kit/requirements.lock": str(NODE_LOCK),
            },
            "setup_commands": [*set_up, "sudo ln -sf ~/env/bin/ray /usr/local/bin"],
        }

    def _on_every_node(self, script: str) -> None:
        nodes = self._lab.layout.nodes
        with ThreadPoolExecutor(len(nodes)) as pool:
            list(pool.map(lambda node: ssh(self._lab, node.name, script), nodes))
