"""Making grids and traces for tests."""

import shutil
import subprocess

import pytest
from openpyxl import Workbook

from mltasks.planning import PlanOptions, make_plan
from rayrig_common.errors import InputError

CLASSIC_HEADER = [
    "Probe", "DS", "antenas", "type_of_day", "n_steps", "Epochs", "Embed_Dim", "M Layers", "hidden",
    "distribute", "Activation", "Optimizer", "Loss", "LR", "Beta1", "Beta2", "Batch_size",
    "Dropout", "Pacience", "Model", "Total Antenas", "Diferent Antenas",
]  # fmt: skip


def classic_row(probe, model=1, dataset="trace.csv"):
    return [
        probe, dataset, None, 1, 5, 3, 256, 128, None, None, "Softmax", "SGD",
        "categorical_crossentropy", "0,01", "0,9", None, 64, None, 100, model, 67985, 2488,
    ]  # fmt: skip


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_workbook(path, merged=(), **sheets):
    """The merged ranges are those of the last sheet."""
    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    workbook.save(path)
    return path


def write_small_trace(path, rows=40, cells=7):
    lines = (f"u{i % 2},{1_700_000_000 + 9000 * i},{i * i % cells}\n" for i in range(rows))
    return write(path, "user_id,time,cell_id\n" + "".join(lines))


def saved_by_libreoffice(paths, suffix, folder):
    """The files as LibreOffice saves them in another format, with their formulas calculated."""
    if shutil.which("soffice") is None:
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", folder]
    subprocess.run([*command, *paths], check=True, capture_output=True)
    return [folder / f"{path.stem}.{suffix}" for path in paths]


def plan_of(grid, **options):
    return make_plan(grid, PlanOptions(**options))


def params_of(grid, **options):
    return [dict(trial.params) for trial in plan_of(grid, **options).trials]


def ids_of(grid, **options):
    return [trial.id for trial in plan_of(grid, **options).trials]


def problems_of(grid, **options):
    """The refusal's lines, without the grid's folder."""
    with pytest.raises(InputError) as refusal:
        plan_of(grid, **options)
    return [problem.replace(f"{grid.parent}/", "") for problem in refusal.value.problems]
