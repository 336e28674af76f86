"""The views of a study's runs: scaling.csv and the report."""

import csv
from pathlib import Path

from rayrig.scaling.results import COLUMNS, Results
from rayrig.scaling.study import Study
from rayrig_common.files import atomic_write


def write_outputs(folder: Path) -> Results:
    from rayrig.report.scaling import write_scaling

    results = Results.read(folder, Study.load(folder))
    with (
        atomic_write(folder / "scaling.csv") as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(results.rows())
    write_scaling(folder, results)
    return results
