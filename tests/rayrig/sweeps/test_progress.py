from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Trainer, Trial
from mltasks.record import Attempt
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
