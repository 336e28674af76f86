"""Pin a release: `python -m tests.released.pin CHECKOUT`, after `make install` in that checkout.

Its rayrig runs every project in projects/. What it writes and prints is stored in a folder that is
named for its commit, and the tests beside this file take up every such folder.
Name some projects after CHECKOUT to make only those.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.lab.nodes import wait_until
from tests.released.stored import COMMANDS, HERE, MADE_IN, NODE_LISTS, Stored
from tests.sweeping import read_results

# `report` rebuilds the first two, and the others describe the machine.
LEFT_OUT = ["report.html", "tensorboard", "*.atop", "processes.*", ".rayrig", "__pycache__"]


class Release:
    def __init__(self, checkout):
        self.checkout = checkout.resolve()
        self.commit = subprocess.check_output(
            ["git", "rev-parse", "--short=7", "HEAD"], cwd=checkout, text=True
        ).strip()

    def rayrig(self, stored, *arguments, status=0, keep_as=None, **variables):
        """Run a command in the project, and keep what it prints."""
        result = subprocess.run(
            [self.checkout / ".venv/bin/rayrig", *map(str, arguments), "--json"],
            cwd=stored.project,
            env=os.environ | {"XDG_CACHE_HOME": str(MADE_IN / "cache")} | variables,
            stdout=subprocess.PIPE,
            check=False,
        )
        if result.returncode != status:
            sys.exit(f"{stored.name}: rayrig {arguments[0]} ended with {result.returncode}.")
        (stored.folder / "printed" / f"{keep_as or arguments[0]}.json").write_bytes(result.stdout)


def write(release, stored):
    shutil.copytree(HERE / "projects" / stored.name, stored.project)
    (stored.folder / "printed").mkdir()
    if stored.name == "stopped":
        release.rayrig(stored, *stored.command, "--detach", "--slots=2", WAITING="3")
        wait_until(lambda: is_half_done(release, stored))
        release.rayrig(stored, "stop", stored.run)
    else:
        release.rayrig(stored, *stored.command, status=stored.status)
    release.rayrig(stored, "report", stored.run)
    if stored.name == "builtin":
        release.rayrig(stored, "predict", stored.run, "trace.csv")
        release.rayrig(stored, "data", "trace.csv")
    if stored.name == "function":
        release.rayrig(stored, "plan", *COMMANDS[stored.name][1:])


def write_node_lists(release, stored):
    shutil.copytree(release.checkout / "inventories", stored.project)
    (stored.folder / "printed").mkdir()
    for path in NODE_LISTS:
        release.rayrig(stored, "nodes", "-i", path, keep_as=Path(path).name)


def is_half_done(release, stored):
    release.rayrig(stored, "report", stored.run)
    return [row["status"] for row in read_results(stored.run)].count("done") == 3


def pack(release, stored, target):
    for path in [path for pattern in LEFT_OUT for path in stored.folder.rglob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    private = [os.fsencode(path) for path in (release.checkout, HERE.parents[1], Path.home())]
    for file in filter(Path.is_file, stored.folder.rglob("*")):
        if found := [path for path in private if path + b"/" in file.read_bytes()]:
            sys.exit(f"{file} names {found[0].decode()}, a folder of this machine. Leave it out.")
    with tarfile.open(target, "w:gz") as archive:
        archive.add(stored.folder, stored.name)


def write_interface(release, target):
    python = release.checkout / ".venv/bin/python"
    target.write_bytes(subprocess.check_output([python, "-P", HERE / "interface.py"]))


def main(checkout, *names):
    release = Release(Path(checkout))
    (HERE / release.commit).mkdir(exist_ok=True)
    write_interface(release, HERE / release.commit / "interface.json")
    MADE_IN.mkdir()
    try:
        for name in names or [*COMMANDS, "node-lists"]:
            stored = Stored(name, MADE_IN / name)
            (write if name in COMMANDS else write_node_lists)(release, stored)
            pack(release, stored, HERE / release.commit / f"{name}.tar.gz")
    finally:
        shutil.rmtree(MADE_IN)


if __name__ == "__main__":
    main(*sys.argv[1:])
