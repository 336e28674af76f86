"""Small sweeps of the tests' own trainers."""

import csv
import os
import subprocess
import textwrap
from contextlib import contextmanager
from datetime import datetime

from tests.command_line import RAYRIG, rayrig


class Project:
    """A user's folder: a grid, a trainer beside it, and the run folder."""

    def __init__(self, folder, trainer, rows, *options):
        self.code, self.out = folder / "code", folder / "run"
        self.code.mkdir()
        self.grid = self.code / "grid.csv"
        self.options = options
        self.write("train.py", trainer)
        self.set_rows(rows)

    def write(self, name, text):
        (self.code / name).parent.mkdir(parents=True, exist_ok=True)
        (self.code / name).write_text(textwrap.dedent(text))

    def set_rows(self, rows):
        with self.grid.open("w", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
            writer.writeheader()
            writer.writerows(rows)

    def arguments(self, *options):
        options = [*map(str, self.options), *map(str, options)]
        trainer = [] if "--command" in options else ["--trainer", f"{self.code}/train.py:train"]
        return ["sweep", str(self.grid), "--out", str(self.out), *trainer, *options]

    def sweep(self, *options, status=0):
        return rayrig(*self.arguments(*options), status=status, cwd=self.code)

    @contextmanager
    def launcher(self, *options):
        """The command in the background. Whatever happens, the sweep is stopped afterwards."""
        with subprocess.Popen(
            [RAYRIG, *self.arguments(*options)],
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()
                subprocess.run([RAYRIG, "stop", self.out], capture_output=True, check=False)

    def results(self):
        return read_results(self.out)

    def log(self, result):
        return (self.out / "trials" / result["trial"] / "log.txt").read_text()


def read_results(out):
    with (out / "results.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def moment(result, column):
    return datetime.fromisoformat(result[column]).timestamp()


def is_running(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True
