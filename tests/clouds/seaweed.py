"""SeaweedFS, a real S3 server, with its telemetry off."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import botocore.session
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.clouds.accounts import AWS_KEY, AWS_SECRET
from tests.lab.nodes import wait_until

BUCKET = "research"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_PROGRAM = shutil.which("weed") or shutil.which("weed", path=_CACHE / "rayrig-tests/seaweedfs/bin")
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class Seaweed:
    def __init__(self, folder, host, launcher):
        self._folder, self._host, self._launcher = folder, host, launcher
        with ExitStack() as stack:
            sockets = {
                n: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for n in _PORTS
            }
            self._ports = {name: each.getsockname()[1] for name, each in sockets.items()}
        self.endpoint = f"http://{host}:{self._ports['s3.port']}"
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=AWS_KEY,
            aws_secret_access_key=AWS_SECRET,
            config=Config(retries={"max_attempts": 0}, defaults_mode="legacy"),
        )

    def start(self):
        keys = [{"accessKey": AWS_KEY, "secretKey": AWS_SECRET}]
        identities = [{"name": "ada", "credentials": keys, "actions": ["Admin", "Read", "Write"]}]
        (self._folder / "s3.json").write_text(json.dumps({"identities": identities}))
        options = {
            **self._ports,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": self._host,
            "master.telemetry": "false",
            "s3.port.iceberg": 0,
            "master.peers": "none",
            "dir": ".",
            "s3.config": "s3.json",
            "volume.max": 0,
            "master.volumeSizeLimitMB": 64,
            "volume.minFreeSpace": 0,
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        with (self._folder / "log.txt").open("a") as log:
            self._process = subprocess.Popen(
                [*self._launcher, _PROGRAM, "server", "-s3", *flags],
                cwd=self._folder,
                env={"HOME": str(self._folder), "PATH": os.environ["PATH"]},
                stdout=log,
                stderr=log,
            )
        wait_until(self._takes_writes)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def put(self, key, body):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=body)
        return f"s3://{BUCKET}/{key}"

    def get(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()

    def keys(self, prefix):
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/").get("Contents", ())
        return {item["Key"].removeprefix(f"{prefix}/") for item in listed}

    def _takes_writes(self):
        assert self._process.poll() is None, (self._folder / "log.txt").read_text()
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return self.put("ready", b"yes")
        return False


@contextmanager
def running_seaweed(folder, lab=None):
    """On loopback, or inside a lab's network, where its nodes and this machine both reach it."""
    if not _PROGRAM:
        pytest.skip("SeaweedFS is not installed; run tests/install-seaweedfs")
    launcher = ["nsenter", f"--net={lab.hub.namespace}"] if lab else []
    if lab:
        subprocess.run([*launcher, "ip", "link", "set", "lo", "up"], check=True)
    server = Seaweed(folder, str(lab.layout.hub.control.ip) if lab else "127.0.0.1", launcher)
    try:
        server.start()
        yield server
    finally:
        server.kill()
