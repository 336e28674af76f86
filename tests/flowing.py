"""Small flows of the tests' own."""

import csv
import textwrap

from tests.command_line import rayrig


class FlowProject:
    """A user's folder with a flow in it, and the run folder beside it."""

    def __init__(self, folder, flow="", **files):
        self.code, self.out = folder / "my project", folder / "the run"
        self.file = self.code / "flow.yml"
        for name, text in {"flow.yml": flow, **files}.items():
            self.write(name, text)

    def write(self, name, text):
        (self.code / name).parent.mkdir(parents=True, exist_ok=True)
        (self.code / name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self.code / name).read_text()
        assert old in text
        (self.code / name).write_text(text.replace(old, new))

    def run(self, *options, status=0):
        return rayrig("flow", self.file, "--out", self.out, *options, status=status)

    def output(self, path):
        return (self.out / "steps" / path).read_text().strip()

    def statuses(self):
        return {step: row["status"] for step, row in read_steps(self.out).items()}


def read_steps(out):
    with (out / "steps.csv").open(newline="") as file:
        return {row["step"]: row for row in csv.DictReader(file)}
