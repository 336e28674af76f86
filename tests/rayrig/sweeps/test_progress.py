from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Trainer, Trial
from mltasks.record import Attempt
from rayrig.cli.views.running import running_lines
from rayrig.sweeps.progress import RunningTrial
from rayrig.sweeps.tally import Tally


@pytest.mark.parametrize(
    ("metrics", "warning"),
    [
        ({}, "Row 7 cannot be ranked: it printed no JSON object"),
        ({"accuracy": 1}, 'Row 7 cannot be ranked: it gave accuracy, and not "acuracy"'),
    ],
)
def test_a_result_that_cannot_be_ranked_is_pointed_out_at_once(tmp_path, caplog, metrics, warning):
    job = job_of([Trial("a", 7, {}), Trial("b", 8, {})], Rules(goal=Goal("acuracy", "max")))
    job = replace(job, plan=replace(job.plan, trainer=Trainer("command", ("true",))))
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        tally = Tally(job, journal)
        journal.write(Attempt("a", 1, "node0", 0, 1, 0, 1, "done", metrics=metrics))
        progress = tally.update()
    assert (progress.done, progress.pending, progress.best) == (1, 1, None)
    assert warning in caplog.text


def test_running_trials_have_their_last_point_and_node(tmp_path):
    trials = [Trial("a", 7, {"max_epochs": 9, "lr": 1}), Trial("b", 7, {"max_epochs": 9, "lr": 2})]
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:
        tally = Tally(job_of(trials, Rules(goal=Goal("f1", "max"))), journal)
        first, second = (Attempt(each.id, 1, "node4", 0, 1, 0) for each in trials)
        folder.live(first).mkdir(parents=True)
        (folder.live(first) / "curve.csv").write_text("epoch,loss,f1\n1,3,0.25\n2,2,0.5\n")
        journal.write(first, second)
        running = [replace(each, seconds=0) for each in tally.update().running_trials]
        journal.write(replace(first, ending="lost"))

        assert running == [
            RunningTrial("a", "lr 1", "node4", 0, 2, 9, "f1", 0.5),
            RunningTrial("b", "lr 2", "node4", 0, epochs=9),
        ]
        assert [each.trial for each in tally.update().running_trials] == ["b"]


def test_an_edited_plan_is_counted_anew(tmp_path):
    trials = [Trial(name, row, {"x": row}) for row, name in enumerate("abcd")]
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        tally = Tally(job_of(trials[:2]), journal)
        for trial, loss in (("a", 1), ("c", 2)):
            journal.write(Attempt(trial, 1, "node0", 0, 1, 0, 1, "done", metrics={"loss": loss}))
        journal.write(Attempt("b", 1, "node0", 0, 1, 0))
        assert tally.update().best.trial == "a"
        journal.write(job_of(trials[1:]))
        progress = tally.update()
    assert (progress.done, progress.running, progress.pending) == (1, 1, 1)
    assert (progress.best.trial, len(progress.running_trials)) == ("c", 1)


@pytest.mark.parametrize("width", [20, 40, 60, 80, 200])
def test_the_list_of_running_trials_fits_any_terminal(width):
    trial = RunningTrial("a", "模型 \x1b[2J\n" * 20, "node4", 75, 136, 200, "val_loss", 0.25)
    lines = running_lines([trial] * 64, width, height=12)

    assert len(lines) == 12
    assert lines[-1].plain == "  and 53 more"
    assert all(line.cell_len <= width and line.plain.isprintable() for line in lines)
    if width == 80:
        assert "…  epoch 136/200  val_loss 0.2500  node4" in lines[0].plain
