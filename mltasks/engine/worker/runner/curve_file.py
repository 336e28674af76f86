"""A trial's learning curve, as a file that is read while it grows."""

from __future__ import annotations

import csv
import os
from pathlib import Path

from .metrics import Metrics


class CurveFile:
    """Its last row may be a draft: a point that is not final yet, which the next one replaces."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._columns: dict[str, None] = {}
        self.points: list[Metrics] = []
        self._draft: Metrics | None = None
        self._last_row = self._size = 0  # In bytes: where that begins, and where it ends.

    def add(self, point: Metrics) -> None:
        if point != self._draft:
            self.show_draft(None)
            self._append(point)
        self._draft = None
        self.points.append(point)

    def show_draft(self, point: Metrics | None) -> None:
        if point == self._draft or not self._is_ours():
            return
        if self._draft:
            os.truncate(self._path, self._last_row)
            self._size = self._last_row
        if point:
            self._append(point)
        self._draft = point

    def remove_if_no_points(self) -> None:
        if self._size and not self.points and self._is_ours():
            self._path.unlink()

    def _is_ours(self) -> bool:
        """A program may write a file of this name itself."""
        return (self._path.stat().st_size if self._path.exists() else 0) == self._size

    def _append(self, point: Metrics) -> None:
        widened = not point.keys() <= self._columns.keys()
        self._columns.update(dict.fromkeys(point))
        with self._path.open("w" if widened else "a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns)
            if widened:
                writer.writeheader()
                writer.writerows(self.points)
            self._last_row = file.tell()
            writer.writerow(point)
            self._size = file.tell()
