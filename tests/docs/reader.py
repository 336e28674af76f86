"""Someone who types what the docs say, in one folder."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import ROOT, sections
from tests.sweeping import read_results

# The tests of the lab are root already. What is left of sudo is that it has a PATH of its own.
SUDO = 'sudo() { PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"; }\n'


class Reader:
    def __init__(self, folder, lab=None, programs=Path(sys.executable).parent):
        """A running lab appears in `lab/`, as if the reader had started it."""
        self.folder, self._programs = folder, programs
        if lab:
            (folder / "lab").mkdir()
            shutil.copy(lab.inventory, folder / "lab")

    def clone(self, part="."):
        """Copy the repository's files, or a folder of them, without what earlier runs left."""
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", part]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
            if (ROOT / name).is_file():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.folder / name)

    def save_files(self, section):
        for block in sections()[section]:
            if block.file:
                (self.folder / block.file).write_text(block.text)

    def follow(self, section):
        """Do all that a section says, and check the output that it shows. Gives the last output."""
        self.save_files(section)
        printed = ""
        for block in (block for block in sections()[section] if not block.file):
            if block.language == "sh":
                printed = "".join(self.type(command) for command in block.commands)
            elif block.language == "python":
                printed = self._run(["python", "-c", block.text])
            else:
                for line in block.text.splitlines():
                    pattern = ".*".join(map(re.escape, line.split("...")))
                    assert re.search(pattern, printed), f"{section}: no {line!r} in\n{printed}"
        return printed

    def type(self, command):
        """Run a line of shell, which must succeed. Gives all that it printed."""
        if command.endswith("# until Ctrl-C"):
            return self._run(["bash", "-c", f"exec {command}"], interrupt=True)
        return self._run(["bash", "-eo", "pipefail", "-c", SUDO + command])

    def statuses(self, out):
        return [result["status"] for result in read_results(self.folder / out)]

    def _run(self, arguments, interrupt=False):
        with subprocess.Popen(
            arguments,
            cwd=self.folder,
            env=os.environ | {"PATH": f"{self._programs}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            printed = ""
            for line in process.stdout:
                printed += line
                if interrupt and "Ctrl-C" in line:
                    process.send_signal(signal.SIGINT)
        assert process.returncode == 0, f"{arguments[-1]}\n{printed}"
        assert "Traceback" not in printed
        return printed
