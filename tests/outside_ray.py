"""A Ray on loopback that rayrig did not start, as `ray start` makes it."""

import os
import socket
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from mltasks.engine.connection import private_environment
from tests.lab.nodes import wait_until

FAKE_HEAD_NODE_ID = "f" * 51 + "00000"


@dataclass
class OutsideRay:
    url: str
    token: str
    home: Path

    def get(self, path):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return httpx.get(self.url + path, headers=headers, trust_env=False, timeout=30)

    def jobs(self):
        return [job for job in self.get("/api/jobs/").json() if job["submission_id"]]

    def takes_jobs(self):
        with suppress(httpx.HTTPError):
            answer = self.get("/nodes?view=summary")
            return answer.is_success and any("now" in n for n in answer.json()["data"]["summary"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fake_cloud(head_address, **workers):
    """An autoscaler's configuration. Ray's own stand-in for a cloud starts one of each worker."""
    kinds = {"ray.head.default": ({"CPU": 0}, 0)} | {name: (r, 1) for name, r in workers.items()}
    switches = ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    empty = (
        "setup_commands",
        "head_setup_commands",
        "worker_setup_commands",
        "cluster_synced_files",
    )
    return {
        "cluster_name": "test",
        "max_workers": len(workers),
        "upscaling_speed": 1,
        "provider": {
            "type": "external",  # Its own type wants a file that Ray's wheel lacks.
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": head_address,
            **dict.fromkeys(switches, True),
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            name: {"resources": resources, "node_config": {}, "max_workers": most}
            for name, (resources, most) in kinds.items()
        },
        **{name: [] for name in empty},
    }


@contextmanager
def outside_ray(*options, programs=Path(sys.executable).parent, token=True, **variables):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        private = private_environment(Path(home))
        if not token:
            private["RAY_AUTH_MODE"] = "disabled"
        environment = os.environ | private | variables | {"PATH": f"{programs}:{os.defpath}"}
        environment = {k: v for k, v in environment.items() if not k.startswith("RAYRIG_")}
        port = free_port()
        command = [
            *(programs / "ray", "start", "--head", "--block", "--disable-usage-stats"),
            *("--node-ip-address=127.0.0.1", f"--port={free_port()}", f"--temp-dir={home}"),
            *(f"--dashboard-port={port}", f"--dashboard-agent-listen-port={free_port()}"),
            *(f"--ray-client-server-port={free_port()}", "--object-store-memory=200000000"),
            *("--min-worker-port=0", "--max-worker-port=0", *options),
        ]
        secret = Path(home, "token").read_text() if token else ""
        ray = OutsideRay(f"http://127.0.0.1:{port}", secret, Path(home))
        with psutil.Popen(command, env=environment, cwd=home) as process:
            try:
                wait_until(lambda: process.poll() is not None or ray.takes_jobs(), pause=0.5)
                assert process.poll() is None
                yield ray
            finally:
                running = process.poll() is None
                for each in [*process.children(recursive=True), process] if running else []:
                    with suppress(psutil.Error):
                        each.kill()
