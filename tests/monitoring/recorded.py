"""Real logs of other versions of atop, and the monitors that this machine has.

Each log was recorded once a second on a host named node7 with two cores, while `yes` kept one of
them busy. 2.11.txt is what atop 2.11 prints for its own log.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from monitoring import series, tables
from monitoring.local import find_program

LOGS = Path(__file__).with_name("logs")
OLD_LOG, NEW_LOG = LOGS / "2.6.atop", LOGS / "2.11.atop"
OLD_START = 1798177726  # Of the old log's first sample, with the totals since boot. Five follow.

NVIDIA_SMI = """#!/bin/sh
while printf '0, 80, 1000\\n1, 40, 500\\n2, [N/A], [N/A]\\n'; do sleep 1; done
"""

ATOP = shutil.which("atop")
needs_atop = pytest.mark.skipif(not ATOP, reason="atop is not installed")
needs_monitors = pytest.mark.skipif(
    not ATOP or not find_program("netdata"), reason="atop and Netdata are not both installed"
)


def read_table(folder, name):
    return tables.read_table(folder, name).to_pandas()


def read_series(folder, stretches):
    return pd.DataFrame(series.read_series(folder, stretches)).set_index("time")


def times(table):
    return [int(time.timestamp()) for time in table["time"]]
