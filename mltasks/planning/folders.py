"""Where the files that a grid names are looked for."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

# Lists the grid's folders, so that results which are swept again find the files they name.
_FOLDERS_FILE = Path("input", "folders.txt")


def folders_of(grid: Path) -> list[Path]:
    """The grid's own folder and, if it lies in a run folder, those of that run's grid."""
    folder = grid.parent.resolve()
    run_folder = _run_folder_of(grid)
    try:
        earlier = os.fsdecode((run_folder / _FOLDERS_FILE).read_bytes()).splitlines()
    except OSError:
        earlier = []
    return list(dict.fromkeys([folder, *((run_folder / line).resolve() for line in earlier)]))


def originals_of(grid: Path) -> set[Path]:
    """The grid and, if it lies in a run folder, the user's file that it was made from."""
    copies = list((_run_folder_of(grid) / _FOLDERS_FILE.parent).glob("*"))
    earlier = folders_of(grid)[1:]
    return {grid.resolve(), *(folder / copy.name for folder in earlier for copy in copies)}


def _run_folder_of(grid: Path) -> Path:
    folder = grid.parent.resolve()
    return folder.parent if folder.name == _FOLDERS_FILE.parent.name else folder


def write_grid_folders(run_folder: Path, folders: Iterable[str]) -> None:
    """Relative, so that it still holds when a project is moved with its runs."""
    file = run_folder / _FOLDERS_FILE
    file.parent.mkdir(exist_ok=True)
    lines = (os.path.relpath(folder, run_folder.resolve()) + "\n" for folder in folders)
    file.write_bytes(os.fsencode("".join(lines)))


def find_in_any_case(folder: Path, relative: Path) -> Path | None:
    """The path, if it exists in any case or Unicode form, as it would on Windows or macOS."""
    path = folder
    try:
        for part in relative.parts:
            if (path / part).exists():
                path /= part
            else:
                (path,) = (
                    entry for entry in path.iterdir() if _folded(entry.name) == _folded(part)
                )
    except (OSError, ValueError):
        return None
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
