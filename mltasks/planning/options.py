"""What the user may say about a grid, beside the grid itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlanOptions:
    """With neither a trainer nor a command, the built-in trainer runs."""

    trainer: str | None = None  # FILE.py:FUNC
    command: str | None = None  # With {placeholders}.
    sheet: str | None = None
    rows: str | None = None  # Such as 5-9,12.
    sample: int | None = None
