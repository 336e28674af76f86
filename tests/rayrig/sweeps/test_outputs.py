"""The end of a sweep is not held up by the import of a large library."""

import subprocess
import sys

from tests.released.stored import RELEASES, Stored

WRITE_ALL = """
import sys
from pathlib import Path
from mltasks.engine.folder import SweepFolder
from monitoring.collect import save_parquet
from rayrig.sweeps.outputs import write_outputs

run = Path(sys.argv[1])
save_parquet(run / "traces/local")
write_outputs(SweepFolder(run))
print(*sys.modules)
"""


def test_traces_results_and_report_need_neither_pandas_nor_openpyxl(tmp_path):
    run = Stored.unpack(RELEASES[-1], "command", tmp_path).run
    outputs = [run / name for name in ("traces/local/atop.parquet", "results.xlsx", "report.html")]
    for path in outputs:
        path.unlink(missing_ok=True)
    loaded = subprocess.check_output([sys.executable, "-c", WRITE_ALL, run], text=True).split()
    assert all(path.exists() for path in outputs)
    assert not {"pandas", "openpyxl"} & set(loaded)
