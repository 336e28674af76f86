"""The views of a study's runs: scaling.csv and the report."""

import csv
from pathlib import Path

from rayrig.scaling.results import COLUMNS, Results
from rayrig.scaling.study import Study


def write_outputs(folder: Path) -> Results:
    from rayrig.report.scaling import write_scaling

    results = Results.read(folder, Study.load(folder))
    draft = folder / ".scaling.csv"
    with draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(results.rows())
    draft.replace(folder / "scaling.csv")
    write_scaling(folder, results)
    return results
