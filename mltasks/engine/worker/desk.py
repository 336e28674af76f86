"""A working folder for one attempt of a step, so that steps on one node share nothing by chance."""

import contextlib
import os
import shutil
from pathlib import Path

_COPIED_BYTES = 1 << 20


def set_desk(desk: Path, files: Path) -> None:
    """Make a folder that looks like the plan's files."""
    desk.mkdir()
    for entry in files.iterdir():
        # A small file may be left from a run by hand, and about to be written again.
        if entry.is_file() and entry.stat().st_size <= _COPIED_BYTES:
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
