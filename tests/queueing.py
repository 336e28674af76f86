"""Sweeps whose trials note their start in a ledger, and go on until the test lets them end."""

import os
import shlex

from mltasks.engine.folder import SweepFolder
from mltasks.engine.supervisor import has_ended
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import wait_until
from tests.sweeping import Project

TRAINER = """
    import os, time

    def train(params):
        with open(params["gate"] + ".ledger", "a") as ledger:
            print(params["name"][0], file=ledger)
        while not os.path.exists(params["gate"]):
            time.sleep(0.1)
        return {"score": len(os.getenv("MY_TOKEN", ""))}
"""


class Sweeps:
    """Each trial takes all the cores of one node, on which `shell` runs a script."""

    def __init__(self, folder, inventory, shell, gate, **columns):
        self._folder, self._shell, self._gate = folder, shell, shlex.quote(str(gate))
        self._columns = {"gate": gate, **columns}
        self.on = ["-i", inventory] if inventory else []

    def project(self, name, trials=2):
        (self._folder / name).mkdir()
        rows = [{"name": f"{name}{n}", **self._columns} for n in range(trials)]
        return Project(self._folder / name, TRAINER, rows, "--slots", 1, *self.on)

    def queue(self, **options):
        return rayrig_json("status", *self.on, **options)["sweeps"]

    def started(self):
        """The sweep of each trial that has started, in order."""
        return "".join(self._shell(f"cat {self._gate}.ledger 2>/dev/null || true").split())

    def await_started(self, count):
        wait_until(lambda: len(self.started()) >= count, pause=0.5)

    def open_gate(self):
        self._shell(f"touch {self._gate}")

    def close(self):
        """Stop and fetch what a failed test has left."""
        for journal in self._folder.rglob("journal.sqlite"):
            if not has_ended(SweepFolder(journal.parent)):
                rayrig("stop", journal.parent)


def laptop(folder):
    """The variables of another person's computer."""
    own = {"XDG_STATE_HOME": str(folder / "state"), "XDG_CACHE_HOME": str(folder / "cache")}
    return os.environ | own | {"LOGNAME": folder.name}


def start(project, *options, env=None):
    """With no launcher left alive. Gives what it said."""
    return rayrig(*project.arguments("--detach", *options), cwd=project.code, env=env).stderr
