"""A working folder for one attempt of a step, so that steps on one node share nothing by chance."""

import contextlib
import os
import shutil
from pathlib import Path

_COPIED_BYTES = 4 << 20  # For each attempt, where a file counts as at least the next figure.
_LEAST_BYTES = 16 << 10


def set_desk(desk: Path, files: Path) -> None:
    """Make a folder that looks like the plan's files."""
    desk.mkdir()
    copied = 0
    for size, entry in sorted((entry.stat().st_size, entry) for entry in files.iterdir()):
        # Small files are copied: one may be left from a run by hand, and be written again.
        copied += max(size, _LEAST_BYTES)
        if copied <= _COPIED_BYTES and entry.is_file():
            shutil.copy2(entry, desk)
        else:
            (desk / entry.name).symlink_to(entry)


def clear_desk(desk: Path, files: Path, output: Path) -> None:
    """What the attempt has written there counts as its output."""
    with contextlib.suppress(FileNotFoundError):
        for entry in list(desk.iterdir()):
            if _is_written(entry, files / entry.name):
                target = output / entry.name
                beside = target.with_stem(f"{target.stem}-2")  # The log has its name, for one.
                entry.rename(beside if os.path.lexists(target) else target)
    shutil.rmtree(desk, ignore_errors=True)


def _is_written(entry: Path, original: Path) -> bool:
    if entry.is_symlink() or entry.name == "__pycache__":
        return False
    return not original.exists() or entry.stat().st_mtime_ns != original.stat().st_mtime_ns
