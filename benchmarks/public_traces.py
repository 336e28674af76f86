"""The two public traces that models are measured on. docs/benchmarks.md gives their sources."""

import argparse
import sys
from pathlib import Path

COLUMNS = {
    "movr": {"cell": "loc", "user": "id", "time": "time"},
    "hangzhou": {"cell": "CELLLAT+CELLLNG", "time": "DAYS+TIMES"},
}
FEATURES = {"movr": "lat+lon", "hangzhou": "LAT+LNG+CELLLAT+CELLLNG+SPEED"}


def add_folder_option(parser: argparse.ArgumentParser) -> None:
    default = Path(__file__).parents[2] / "shared" / "data" / "traces"
    parser.add_argument("--traces", type=Path, default=default, help="the traces' folder")


def trace_params(folder: Path, name: str) -> dict[str, str]:
    """The cells of a grid's row that make it read this trace."""
    path = (folder / f"{name}.csv").resolve()
    if not path.is_file():
        sys.exit(f"{path} does not exist. See docs/benchmarks.md, and give --traces DIR.")
    return {"dataset": str(path), **COLUMNS[name]}
