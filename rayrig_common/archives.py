"""Unpack a tar file that rayrig has made."""

import posixpath
import tarfile
from pathlib import Path


def extract(archive: Path, folder: Path) -> list[str]:
    """Gives the names of the files."""
    with tarfile.open(archive) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
        opened.extractall(folder)
        return [posixpath.normpath(member.name) for member in opened if not member.isdir()]
