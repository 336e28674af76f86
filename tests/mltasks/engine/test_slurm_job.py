"""The login node's side of a batch job: rows in a plain file that another machine is writing."""

import io
import json

from benchmarks.engine.simulation import job_of
from mltasks.engine import feed, slurm_job
from mltasks.engine.entries import to_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Trial
from mltasks.record import Attempt


def test_a_row_comes_home_with_its_files_only_once_its_line_is_whole(tmp_path, capsysbinary):
    shared, home = SweepFolder(tmp_path / "shared"), SweepFolder(tmp_path / "home")
    home.root.mkdir()
    lines = []
    for seq, trial in enumerate(("a", "b"), start=2):
        shared.trial(trial).mkdir(parents=True)
        (shared.trial(trial) / "model").write_text(trial)
        row = to_row(Attempt(trial, 1, "node1", 0, 1, 0, 1, "done"))._replace(seq=seq)
        lines.append(json.dumps(row) + "\n")
    first, second = lines

    with Journal(home, create=True) as journal:
        journal.write(job_of([Trial("a", 1, {}), Trial("b", 2, {})]))
        for rest, expected in ((second[:-1], "a"), ("\0" * 9 + second[9:], "a"), (second, "ab")):
            (shared.root / "rows.jsonl").write_text(first + rest)
            slurm_job.fetch(shared, str(journal.last_seq()))
            stream = io.BytesIO(capsysbinary.readouterr().out)
            assert feed.receive(stream, home, journal, lambda: None)
            assert "".join(journal.latest()) == expected
    assert (home.trial("b") / "model").read_text() == "b"
