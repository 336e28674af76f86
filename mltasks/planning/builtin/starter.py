"""A workbook to start from, with drop-downs and a note on every column."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from mltasks.antenna.data.options import DAYS
from mltasks.antenna.settings import ACTIVATIONS, LOSSES, MODELS, OPTIMIZERS
from mltasks.plan import Value
from mltasks.sheets.grid.result_columns import STARTER_HEADING
from mltasks.sheets.tables.sheet import column_letters

_NOTES = {
    "name": "The row's label.",
    "dataset": "The dataset's file, beside this workbook or in a Datasets folder beside it.",
    "model": "pointer only chooses among cells of the history, with no recurrence. Default: lstm.",
    "word2vec": "Start the embedding from word2vec. Default: no.",
    "copy": "Let lstm, gru, rnn or cnn also choose among cells of the user's history. Default: no.",
    "units": "The width of each layer. Default: 128.",
    "layers": "Stacked layers. Default: 1.",
    "lr": "Learning rate. Default: the optimizer's own.",
    "epochs": "Default: 10.",
    "repeats": "Run with this many seeds, and report mean and spread. Default: 1.",
    "notes": "Carried to the results.",
    "n_steps": "How many cells the model sees before it predicts the next. Default: 5.",
    "batch_size": "Default: 64.",
    "embed_dim": "The size of the embedding and of word2vec. Default: 100.",
    "hidden": "The width of a dense layer before the output. Default: none.",
    "dropout": "From 0 to below 1. Default: 0.",
    "optimizer": "Default: Adam.",
    "beta1": "Adam's first beta, or the momentum of SGD and RMSprop.",
    "beta2": "Adam's second beta.",
    "activation": "Of the output. Default: softmax.",
    "loss": "Default: categorical_crossentropy.",
    "patience": "Stop after this many epochs without a gain. Default: never.",
    "seed": "Default: 0.",
    "test_share": "The share of each user's rows to keep for a last test, below 0.25. Default: 0.",
    "days": "term is workdays outside July and August. Default: all.",
    "changes_only": "Collapse repeats of a cell. Default: no.",
    "cell": "The name or number of the dataset's column for the antenna. Join several with +.",
    "user": "The name or number of the dataset's column for the phone.",
    "time": "The name or number of the dataset's time column. Join date and clock with +.",
    "separator": "The character between the dataset's values, or tab or space. Default: found.",
    "features": "Numeric columns of the dataset to use as inputs, joined by +, as in lat+lon.",
    "split": "The dataset's column that marks rows train, val or test. Default: 75% train.",
    "cpus": "Cores to reserve. Default: one slot's share of its node.",
    "gpus": "GPUs to reserve, or a fraction of one. Default: 0.",
    "memory": "Memory to reserve, such as 4 GB.",
    "node": "The node to run on. Default: any.",
}
# Results stand to the right of these, so the sheet is kept narrow.
_SHOWN = (
    "name", "dataset", "model", "word2vec", "copy", "units", "layers", "optimizer", "lr",
    "epochs", "repeats", "notes",
)  # fmt: skip
_LISTS: Mapping[str, Sequence[str]] = {
    "model": MODELS,
    "word2vec": ("yes", "no"),
    "copy": ("yes", "no"),
    "optimizer": tuple(OPTIMIZERS),
    "activation": ACTIVATIONS,
    "loss": LOSSES,
    "days": DAYS,
    "changes_only": ("yes", "no"),
}
_ROWS: Sequence[Mapping[str, Value]] = (
    {"name": "first", "model": "lstm", "lr": 0.01, "epochs": 5, "notes": "One row, one trial"},
    {
        "name": "models",
        "model": "gru | cnn",
        "word2vec": "yes | no",
        "lr": 0.01,
        "epochs": 5,
        "notes": "Four trials: each model with each choice",
    },
    {
        "name": "rates",
        "model": "rnn",
        "lr": "0.001..0.1 log 3",
        "epochs": 5,
        "notes": "Three trials: 0.001, 0.01 and 0.1",
    },
    {
        "name": "copy",
        "model": "lstm",
        "copy": "yes",
        "units": 64,
        "lr": 0.003,
        "epochs": 5,
        "repeats": 2,
        "notes": "The model for real data. Two seeds, with their mean and spread",
    },
)
_HEADER_ROW = 5
_LAST_ROW = 500
_NAVY = "1F3A5F"
_HEADER_FONT = Font(name="Calibri", size=11, bold=True, color="FFFFFF")
_HEADER_FILL = PatternFill("solid", fgColor=_NAVY)


def write_starter(path: Path, dataset: str) -> None:
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "Tests"
    title, *hints = STARTER_HEADING
    sheet["A1"] = title
    sheet["A1"].font = Font(name="Calibri", size=14, bold=True, color=_NAVY)
    for row, line in enumerate(hints, 2):
        sheet.cell(row, 1, line).font = Font(name="Calibri", size=11, color="555555")
    for column, name in enumerate(_SHOWN, 1):
        values = [{"dataset": dataset, **row}.get(name) for row in _ROWS]
        _write_column(sheet, column, name, values)
    sheet.freeze_panes = f"A{_HEADER_ROW + 1}"
    _write_reference(workbook.create_sheet("Columns"))
    workbook.save(path)


def _write_reference(sheet: Worksheet) -> None:
    sheet.append(["Column", "Meaning", "Choices"])
    for header in sheet[1]:
        header.font, header.fill = _HEADER_FONT, _HEADER_FILL
    for name, note in _NOTES.items():
        sheet.append([name, note, ", ".join(_LISTS.get(name, ())) or None])
    for letters, width in zip("ABC", (16, 84, 110), strict=True):
        sheet.column_dimensions[letters].width = width


def _write_column(sheet: Worksheet, column: int, name: str, values: Sequence[Value]) -> None:
    header = sheet.cell(_HEADER_ROW, column, name)
    header.font, header.fill = _HEADER_FONT, _HEADER_FILL
    header.comment = Comment(_NOTES[name], "rayrig", height=90, width=260)
    for row, value in enumerate(values, _HEADER_ROW + 1):
        sheet.cell(row, column, value).alignment = Alignment(horizontal="left")

    letters = column_letters(column - 1)
    longest = max(len(str(text or "")) for text in (name, *values))
    sheet.column_dimensions[letters].width = longest + 3
    if name in _LISTS:
        # A list that refused other text would refuse "gru | cnn" too.
        choices = DataValidation(
            type="list", formula1=f'"{",".join(_LISTS[name])}"', showErrorMessage=False
        )
        choices.add(f"{letters}{_HEADER_ROW + 1}:{letters}{_LAST_ROW}")
        sheet.add_data_validation(choices)
