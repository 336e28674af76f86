"""The columns that are for rayrig and not for the trainer: resources, repeats and notes."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from mltasks.argument_lists import LISTS
from mltasks.placeholders import column_for, list_in
from mltasks.plan import Needs, Trainer, Value, is_seed
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Item, Parameter
from mltasks.sheets.grid.notation import CellError, Notation
from rayrig_common.messages import key_of, quoted

SEED = kinds.count("seed", least=0, most=2**32 - 1)
NOTE_MARK = "note:"
NAMES = ("cpus", "gpus", "memory", "node", "alone", "repeats")

_NOTES = re.compile(r"(note|comment|remark|description|observation)s?")
_MEMORY_HEADER = re.compile(r"memory(?:([kmgt])i?b)?")
_AMOUNT = re.compile(r"(?i)(.*?) ?(?:([kmgt])i?[bo]?|b|bytes)?")
_SMALLEST_MEMORY = 2**20

_CONTROLS = {
    "cpus": kinds.number("cpus", "a number above 0", lambda value: value > 0),
    "gpus": kinds.number(
        "gpus",
        "a whole number, or a fraction of one GPU",
        lambda value: value >= 0 and (value < 1 or value == int(value)),
    ),
    "node": kinds.text("node"),
    "alone": kinds.switch("alone"),
    "repeats": kinds.count("repeats"),
}


def decisive(params: Mapping[str, Value], seed: int, labels: Collection[str]) -> dict[str, Value]:
    """The parameters that a trial's result depends on: all but its labels and its seed."""
    return {
        name: value
        for name, value in params.items()
        if name not in labels and not (value == seed and is_seed(name))
    }


def passes_seed(trainer: Trainer, params: Mapping[str, Value]) -> bool:
    """Whether {args} or the like passes a seed. A script that gets none has its own, and not 0."""
    has_list = trainer.kind == "command" and any(map(list_in, trainer.target))
    is_list = has_list and not any(column_for(name, params) for name in LISTS)
    return is_list and any(map(is_seed, params))


def is_marked_as_note(header: str) -> bool:
    return header == "#" or header.casefold().startswith(NOTE_MARK)


def is_note(header: str) -> bool:
    return is_marked_as_note(header) or _NOTES.fullmatch(key_of(header)) is not None


def control(header: str) -> Parameter | None:
    key = key_of(header)
    if memory := _MEMORY_HEADER.fullmatch(key):
        return _memory(memory[1])
    return _CONTROLS.get(key)


def needs_of(values: Mapping[str, Value]) -> Needs:
    given: dict[str, Any] = {
        name: value for name, value in values.items() if name != "repeats" and value is not None
    }
    return Needs(**given)


def _memory(header_unit: str | None) -> Parameter:
    """Units are powers of 1024, as they are to Slurm and Docker."""

    def read(item: Item, notation: Notation) -> Value:
        match = _AMOUNT.fullmatch(str(item))
        amount = kinds.number_in(match[1], notation) if match else None
        if match and amount is not None:
            unit = (match[2] or header_unit or "b").lower()
            size = round(amount * 1024 ** "bkmgt".index(unit))
            if size == 0 or size >= _SMALLEST_MEMORY:
                return int(size)
        raise CellError(
            f"memory is what a trial reserves, such as 512 MB or 4 GB, not {quoted(str(item))}. "
            "Add a unit, or rename the column if it means something else."
        )

    return Parameter("memory", read)
