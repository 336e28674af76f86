"""From what the head says of its running work to the lines of `status`."""

import json

import msgspec
import pytest
from rich.console import Console

from mltasks.engine import __main__ as engine
from mltasks.engine import supervisor
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.flows import plan_flow
from mltasks.record import Attempt
from provision.converge.health import Health, RunningSweep
from rayrig.cli.views.cluster import status_view
from tests.flowing import FlowProject

FLOW = """\
steps:
  - {name: prepare, run: echo}
  - {name: tune, sweep: grid.csv, command: "echo {x}"}
"""


def test_a_flows_trials_are_named_by_their_steps_and_parameters(tmp_path, monkeypatch, capsys):
    plan = plan_flow(FlowProject(tmp_path, FLOW, **{"grid.csv": "x\nb[/b]\nadam\n"}).file, {})
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:
        running = (Attempt(trial.id, 1, "node0", 0, 1, started=0) for trial in plan.trials)
        journal.write(Job("job", 0, plan), *running)
    monkeypatch.setattr(supervisor, "is_supervised", lambda _: True)

    engine.status(folder)

    sweep = msgspec.convert(json.loads(capsys.readouterr().out), RunningSweep)
    names = [(each.step, each.row) for each in sweep.running]
    assert names == [("prepare", None), ("tune", 2), ("tune", 3)]
    Console(width=200).print(status_view([Health("node0", "head", sweeps=(sweep,))]))
    shown = capsys.readouterr().out
    assert "  prepare (" in shown
    assert ", tune row 2 (x b[/b]; " in shown


@pytest.mark.parametrize(
    ("silent", "said"), [("head", "Which sweeps run is not known"), ("worker", "No sweep is run")]
)
def test_only_a_head_that_answers_shows_that_no_sweep_runs(capsys, silent, said):
    nodes = [Health(role, role, "Gone." if role == silent else None) for role in ("head", "worker")]
    Console(width=200).print(status_view(nodes))
    assert capsys.readouterr().out.splitlines()[-1].startswith(said)
