"""Run folders that releases wrote, each in an archive with its project and what was printed."""

import json
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/function.tar.gz"))
MADE_IN = Path("/tmp/released")

# The command that writes each run folder, typed in its project and followed by --out.
COMMANDS = {
    "builtin": ["sweep", "grid.csv"],
    "function": ["sweep", "grid.csv", "--trainer", "train.py:train"],
    "command": ["sweep", "grid.csv", "--command", "sh square.sh {side}", "--metric", "area"],
    "flow": ["flow", "flow.yml"],
    "study": ["scale", "grid.csv", "--trainer", "train.py:train", "--workers=1,2", "--repeats=1"],
    "stopped": ["sweep", "grid.csv", "--trainer", "train.py:train"],
}
# In the release's inventories/.
NODE_LISTS = [
    *("ansible.ini", "ansible.yml", "jfed-export", "manifest.rspec", "plain.txt", "ray-up.yaml"),
    *("cloud/ec2.yml", "cloud/lab.yml", "cloud/openstack.yml"),
]


@dataclass(frozen=True)
class Stored:
    name: str
    folder: Path

    @classmethod
    def unpack(cls, release, name, parent, *, moved=True):
        """Unless it was `moved`, the journals name this folder as the one they were written in."""
        with tarfile.open(HERE / release / f"{name}.tar.gz") as archive:
            archive.extractall(parent, filter="data")
        for journal in () if moved else parent.glob(f"{name}/run/**/journal.sqlite"):
            with closing(sqlite3.connect(journal)) as database, database:
                database.execute(
                    "UPDATE entries SET body = replace(body, ?, ?)", (str(MADE_IN), str(parent))
                )
        return cls(name, parent / name)

    @property
    def project(self):
        return self.folder / "project"

    @property
    def run(self):
        return self.folder / "run"

    @property
    def command(self):
        return [*COMMANDS[self.name], "--out", str(self.run)]

    @property
    def status(self):
        """The exit status of that command: one row of this grid fails."""
        return 1 if self.name == "function" else 0

    def printed(self, command):
        """What the release printed for `rayrig COMMAND --json`, had it run in this folder."""
        text = (self.folder / "printed" / f"{command}.json").read_text()
        return json.loads(text.replace(str(MADE_IN), str(self.folder.parent)))
