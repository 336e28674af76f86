"""Write a file or folder so that readers see all of it or none."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".incomplete-"


@contextmanager
def atomic_write(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which replaces `target` if the block succeeds.

    The path has the target's suffix. With `durable`, the content also survives a power cut.
    """
    draft = target.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(6)}{target.suffix[:20]}")
    try:
        yield draft
        if durable:
            for path in (*draft.rglob("*"), draft):
                if not path.is_symlink():
                    sync(path)
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
