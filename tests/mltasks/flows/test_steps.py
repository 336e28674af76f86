"""The gate and the real policy, with attempts that end at once."""

import json
import shutil
from dataclasses import replace

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.steps.ready import ReadySteps
from mltasks.engine.steps.resume import inherited, resumed
from mltasks.engine.steps.state import step_states
from mltasks.flows import plan_flow
from mltasks.record import Machine
from tests.flowing import FlowProject

FLOW = """\
steps:
  - {name: split, run: x}
  - {name: each, needs: split, foreach: "{split}/*.txt", run: x}
  - {name: join, needs: each, run: x}
  - {name: tune, sweep: grid.csv, command: "x {lr}", metric: loss}
  - {name: use, needs: tune, run: x}
"""
LOSSES = {(1, 0): 0.1, (1, 1): 0.9, (2, 0): 0.4, (2, 1): 0.3}


class Launches:
    def __init__(self, folder):
        self.project = FlowProject(folder, FLOW, **{"grid.csv": "lr,repeats\n1,2\n2,2\n"})
        self.folder, self.latest = SweepFolder(self.project.out), {}
        self.files = ["a.txt", "b.txt"]

    def planned(self):
        return resumed(Job("id", 0, plan_flow(self.project.file, {})), self.latest, self.folder)

    def run(self, ending=lambda trial, attempt: "done"):
        """Gives the steps of the trials that ran, round by round."""
        gate, rounds = ReadySteps(self.folder, self.planned(), self.latest), []
        dispatcher = Dispatcher(gate.job, self.latest, 0)
        dispatcher.add_node(Machine("node", 8, 0, 0, 8))
        while True:
            if gate.is_due:
                dispatcher.replan(gate.advance(), gate.latest, 0)
            if dispatcher.finished:
                self.steps = step_states(gate.job, self.latest)
                return rounds
            started = list(dispatcher.assign(0))
            rounds.append(sorted(each.trial.step for each in started))
            for each in started:
                ended = self._end(each.trial, each.attempt, ending(each.trial, each.attempt))
                self.latest[ended.trial] = dispatcher.finish(ended, 0)
                gate.note(self.latest[ended.trial])

    def _end(self, trial, attempt, ending):
        self.folder.trial(trial.id).mkdir(parents=True, exist_ok=True)
        for name in ["log.txt", *self.files]:
            (self.folder.trial(trial.id) / name).write_text(trial.id)
        metrics = {"loss": LOSSES[trial.params["lr"], trial.seed]} if trial.step == "tune" else {}
        return replace(attempt, finished=1, ending=ending, error="broken", metrics=metrics)

    def statuses(self):
        return " ".join(state.status for state in self.steps.values())


@pytest.fixture
def launches(tmp_path):
    return Launches(tmp_path)


def failing(step, **fields):
    def ending(trial, _):
        chosen = all(getattr(trial, name) == value for name, value in fields.items())
        return "failed" if trial.step == step and chosen else "done"

    return ending


def test_step_starts_once_its_needs_are_done_and_is_then_skipped(launches):
    assert launches.run() == [["split", *["tune"] * 4], ["each", "each", "use"], ["join"]]
    assert launches.statuses() == "done done done done done"
    assert launches.planned().wanted(launches.latest) == 0
    assert launches.run() == []
    assert launches.statuses() == "skipped skipped skipped skipped skipped"


def test_failure_blocks_only_what_needs_it_and_is_all_that_is_redone(launches):
    launches.run(failing("each", part="b"))
    assert launches.statuses() == "done failed blocked done done"
    assert launches.steps["each"].error == "1 of 2 failed; b: broken"
    kept = [launches.steps[name].trials[0].id for name in ("split", "each")]
    assert inherited(launches.planned(), launches.latest) == set(kept)

    assert launches.run() == [["each"], ["join"]]
    assert launches.statuses() == "skipped done done skipped skipped"


def test_lost_attempt_holds_the_next_step_back_until_its_retry(launches):
    rounds = launches.run(lambda t, a: "lost" if (t.part, a.number) == ("b", 1) else "done")
    assert rounds[2:] == [["each"], ["join"]]


def test_pattern_that_matches_no_output_fails_its_step(launches):
    launches.files = ["a.csv"]  # log.txt is no output.
    launches.run()
    assert launches.statuses() == "done failed blocked done done"
    assert launches.steps["each"].error == "no file matches {split}/*.txt"


def test_sweep_hands_over_the_best_seed_of_the_best_mean(launches):
    launches.run()
    given = launches.folder.handover / "tune"
    best = json.loads((given / "best.json").read_text())
    assert (best["params"]["lr"], best["metrics"]) == (2, {"loss": 0.3})
    assert (given / "a.txt").read_text() == best["trial"]


def test_sweep_fails_only_when_it_has_no_best(launches):
    launches.run(failing("tune"))
    assert launches.statuses() == "done done done failed blocked"
    launches.run(failing("tune", row=3))
    assert launches.statuses() == "skipped skipped skipped done done"
    assert launches.run() == []


def test_deleted_outputs_are_made_again_and_so_is_what_is_made_of_each(launches):
    launches.run()
    shutil.rmtree(launches.folder.trial(launches.steps["split"].trials[0].id))
    assert launches.run() == [["split"], ["each", "each"]]
    assert launches.statuses() == "done done skipped skipped skipped"
    assert launches.run() == []
