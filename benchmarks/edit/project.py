"""A project of one small trainer beside a large file, and the two ways to run it on a cluster."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bring_up import testbed
from benchmarks.programs import RAY, RAYRIG, latest_attempts
from mltasks.engine.connection import private_environment
from mltasks.engine.folder import SweepFolder
from provision.lab.lab import Lab
from provision.pages import Page, open_page
from rayrig.open_cluster import open_cluster

_LOOK_SECONDS = 0.02
_ON_NODES = "/var/tmp/peer-data.bin"
_TRAINER = """\
import os

def train(params):
    with open(params.get("file", "data/data.bin"), "rb") as file:
        return {{"score": file.seek(0, os.SEEK_END) + {edits}}}
"""
_DRIVER = f"""\
import ray
from train import train

print("RESULT", ray.get(ray.remote(train).remote({{"file": "{_ON_NODES}"}}))["score"], flush=True)
"""


@dataclass(frozen=True)
class Times:
    """Seconds from the command's start."""

    first_result: float
    whole: float


class Project:
    def __init__(self, folder: Path, lab: Lab, megabytes: int) -> None:
        self._folder, self._lab, self._code = folder, lab, folder / "project"
        self._size, self._edits = megabytes * 10**6, 0
        (self._code / "data").mkdir(parents=True)
        with (self._code / "data/data.bin").open("wb") as file:
            file.writelines(os.urandom(10**6) for _ in range(megabytes))
        (self._code / "main.py").write_text(_DRIVER)

    def sweep(
        self, nodes: Sequence[str] = (), watch: Callable[[int], None] = lambda _: None
    ) -> Times:
        """Edit, and run one trial, or one on each of these nodes, into a new run folder.

        `watch` is called with the launcher's process id until they all have their result.
        """
        rows = (f"{number},{node}\n" for number, node in enumerate(nodes or [""]))
        (self._code / "grid.csv").write_text("".join(["x,node\n", *rows]))
        score, out = self._edit(), SweepFolder(self._folder / f"run-{self._edits}")

        def has_result(launcher: int) -> bool:
            watch(launcher)
            scores = [attempt.metrics.get("score") for attempt in latest_attempts(out)]
            return scores == [score] * (len(nodes) or 1)

        options = ("--trainer", "train.py:train", "-i", self._lab.inventory, "--out", out.root)
        variables = {"XDG_CACHE_HOME": str(self._folder / "cache")}
        return self._timed((RAYRIG, "sweep", "grid.csv", *options), variables, has_result)

    @contextmanager
    def peer(self) -> Iterator[Callable[[], Times]]:
        """Gives a function that edits and submits. The data and a tunnel are there beforehand."""
        nodes = [node.name for node in self._lab.layout.nodes]
        for node in nodes:
            copy = (self._code / "data/data.bin", f"{node}:{_ON_NODES}")
            testbed.run("scp", "-F", self._lab.ssh_config, *copy)
        (home := self._folder / "home").mkdir()
        with open_page(open_cluster(self._lab.inventory), Page.DASHBOARD) as page:
            variables = private_environment(home) | {"RAY_AUTH_TOKEN": page.token or ""}
            yield lambda: self._submit(page.url.rstrip("/"), variables)
        for node in nodes:
            testbed.ssh(self._lab, node, f"rm {_ON_NODES}")

    def _submit(self, address: str, variables: Mapping[str, str]) -> Times:
        line = f"RESULT {self._edit()}\n"
        code = json.dumps({"working_dir": ".", "excludes": ["/data"]})
        options = ("--address", address, "--runtime-env-json", code)
        command = (RAY, "job", "submit", *options, "--", "python", "main.py")
        return self._timed(command, variables, lambda _: line in self._printed.read_text())

    def _edit(self) -> int:
        """Gives the result that only this edit, with all of the data, can have."""
        self._edits += 1
        (self._code / "train.py").write_text(_TRAINER.format(edits=self._edits))
        return self._size + self._edits

    @property
    def _printed(self) -> Path:
        return self._folder / "printed.txt"

    def _timed(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str],
        has_result: Callable[[int], bool],
    ) -> Times:
        environment = {**os.environ, **variables, "PYTHONUNBUFFERED": "1"}
        began = time.monotonic()
        with (
            self._printed.open("w") as printed,
            subprocess.Popen(
                command, cwd=self._code, env=environment, stdout=printed, stderr=printed
            ) as process,
        ):
            while process.poll() is None and not has_result(process.pid):
                time.sleep(_LOOK_SECONDS)
            first_result = time.monotonic() - began
        whole = time.monotonic() - began
        if process.returncode or not has_result(process.pid):
            sys.exit(f"{command[0]} gave no result, or a wrong one:\n{self._printed.read_text()}")
        return Times(first_result, whole)
