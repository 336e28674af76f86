import shutil
import time
from datetime import UTC, datetime

import pytest

from rayrig.dataframes import traces
from rayrig.time_options import parse_span
from rayrig.tracing.recording import record
from rayrig_common.errors import InputError
from tests.command_line import rayrig
from tests.monitoring.recorded import OLD_LOG, OLD_START, needs_atop, times

NOW = datetime(2030, 1, 31, 12, tzinfo=UTC)


@needs_atop
@pytest.mark.monitors
def test_failing_command_keeps_its_output_and_its_traces(tmp_path):
    script = "echo hello; timeout 7 yes >/dev/null; exit 7"
    result = rayrig("record", "--out", tmp_path, "--", "sh", "-c", script, status=1)
    assert result.stdout == "hello\n"
    assert "sh ended with status 7" in result.stderr
    assert "yes" in set(traces(tmp_path, "processes")["name"])
    assert "Timeline" in (tmp_path / "report.html").read_text()


@needs_atop
@pytest.mark.monitors
def test_block_that_raises_is_traced_all_the_same(tmp_path):
    with pytest.raises(ZeroDivisionError), record(out=tmp_path) as folder:
        time.sleep(2) or 1 / 0
    assert set(traces(folder, "atop")["node"]) == {"local"}
    assert (folder / "report.html").exists()


@needs_atop
def test_cut_off_log_is_converted_with_a_notice(tmp_path):
    (tmp_path / "atop 20261225").write_bytes(OLD_LOG.read_bytes()[:-10])
    log = "atop 20261225"
    result = rayrig("traces", log, log, "--out", "out", cwd=tmp_path)
    assert "is cut off or damaged" in result.stderr
    table = traces(tmp_path / "out", "atop")
    assert set(table["node"]) == {"node7"}
    assert times(table) == list(range(OLD_START + 1, OLD_START + 5))
    assert (tmp_path / "out/traces/node7/processes.parquet").exists()


@needs_atop
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["traces", "missing.atop"], "missing.atop cannot be read: No such file"),
        (["traces", "old.atop", "notes.txt"], "notes.txt cannot be read: it is not a raw atop log"),
        (["traces", "future.atop"], "needs atop 9.6"),
        (["traces"], "Give either a node list"),
        (["traces", "old.atop", "--out", "."], "already holds traces"),
        (["record", "--", "no-such-program"], '"no-such-program" is not a command'),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    content = OLD_LOG.read_bytes()
    shutil.copy(OLD_LOG, tmp_path / "old.atop")
    (tmp_path / "future.atop").write_bytes(content[:5] + b"\x89" + content[6:])
    (tmp_path / "notes.txt").write_text("CPU | sys 1%\n" * 100)
    (tmp_path / "report.html").write_text("mine")
    before = set(tmp_path.iterdir())
    assert message in rayrig(*arguments, status=2, cwd=tmp_path).stderr
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("text", "hours_ago"),
    [("2h", 2), ("1h30m", 1.5), ("9:00Z", 3), ("13:00Z", 23), ("2030-01-31 10:00+01:00", 3)],
)
def test_past_may_be_a_duration_a_time_of_day_or_a_date(text, hours_ago):
    assert parse_span(text, None, NOW).since == NOW.timestamp() - 3600 * hours_ago


@pytest.mark.parametrize(
    ("since", "until"), [("yesterday", None), ("1h", "2h"), ("2031-01-01", None)]
)
def test_span_that_makes_no_sense_is_refused(since, until):
    with pytest.raises(InputError, match="--since"):
        parse_span(since, until, NOW)
