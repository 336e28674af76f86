"""What `-i` was given, once or several times, as the one path that the rest of rayrig takes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from provision.inventory.kinds import address_in, section_in
from provision.inventory.reader import read_source
from provision.inventory.saved import Source, save, sources_in
from rayrig_common.errors import InputError
from rayrig_common.text import LARGEST, read_text, text_of

_STANDARD_INPUT = ("-", "/dev/stdin")


def one_list(given: str | Path | Sequence[str | Path]) -> Path:
    """A single file or address stays as it is. `-` reads standard input."""
    names = [given] if isinstance(given, str | os.PathLike) else given
    paths = list(dict.fromkeys(map(Path, names)))
    if not paths:
        raise InputError("The list of node lists is empty. Name at least one.")
    if len(paths) == 1 and not _is_pipe(paths[0]):
        return paths[0]
    sources = list(dict.fromkeys(source for path in paths for source in _sources(path)))
    for source in sources:
        if source.text is not None:  # What is no node list may be a secret, and is not kept.
            read_source(source, alone=True)
    return save(sources)


def _is_pipe(path: Path) -> bool:
    try:
        return str(path) in _STANDARD_INPUT or path.is_fifo()
    except OSError:  # Whoever reads the file says what is wrong.
        return False


def _sources(path: Path) -> list[Source]:
    if address := address_in(path):
        raise InputError(f"{address} is a running Ray. Give it as the only -i.")
    if not _is_pipe(path):
        return sources_in(path) or [Source(str(path.absolute()))]
    if str(path) in _STANDARD_INPUT:
        name = Path("<stdin>")
        text = text_of(
            sys.stdin.buffer.read(LARGEST + 1) if sys.stdin else b"", name, "a node list"
        )
    else:
        name, text = Path("<pipe>"), read_text(path, "a node list")
    if not text.strip():
        raise InputError(f"{name} is empty. Check the command that was to print the node list.")
    if section_in(text, name):
        raise InputError(f"{name} names a Slurm cluster or a running Ray. Give it as a file.")
    return [Source(str(name.absolute()), text)]
