"""How large a file may be. Each limit is checked before the memory for it is taken."""

from dataclasses import dataclass
from pathlib import Path

from rayrig_common.errors import InputError

_MIB = 2**20


@dataclass(frozen=True)
class Limits:
    """The bounds for one kind of file."""

    kind: str
    size: int  # In bytes, both on disk and unpacked.
    rows: int
    cells: int = 25_000_000  # Of a sheet that is held in memory, from A1 to its last value.
    keeps_all_cells: bool = True  # Otherwise `cells` does not limit a text file.

    def check_size(self, path: Path, size: int) -> None:
        if size > self.size:
            raise self._exceeded(path, f"{self.size // _MIB:,} MiB, packed or unpacked")

    def check_rows(self, path: Path, rows: int) -> None:
        if rows > self.rows:
            raise self._exceeded(path, f"{self.rows:,} rows")

    def check_cells(self, path: Path, cells: int) -> None:
        if cells > self.cells:
            raise self._exceeded(path, f"{self.cells:,} cells")

    def _exceeded(self, path: Path, limit: str) -> InputError:
        return InputError(f"{path}: too large. A {self.kind} may have {limit}. Split the file.")


GRID = Limits("grid", size=512 * _MIB, rows=2**20)
DATASET = Limits("dataset", size=1024 * _MIB, rows=12_000_000, keeps_all_cells=False)
