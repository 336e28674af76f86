"""What the user may say about a grid, beside the grid itself."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PlanOptions:
    """With neither a trainer nor a command, the built-in trainer runs."""

    trainer: str | None = None  # FILE.py:FUNC
    command: str | None = None  # With {placeholders}.
    sheet: str | None = None
    rows: str | None = None  # Such as 5-9,12.
    sample: int | None = None
    # For a sweep in a flow: the folder that trials run in, and the placeholders that it fills.
    root: Path | None = None
    given: tuple[str, ...] = ()
