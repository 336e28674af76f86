"""A file that stands for several lists, or for one that came through a pipe.

A job remembers one path for its cluster, and host keys are pinned by it. This file's name follows
from its content, so the same lists always give the same path.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import platformdirs

from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write

_START = b'{"rayrig_lists":'


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str  # Absolute. For a pipe, a name in the folder where the command ran.
    text: str | None = None  # Of a pipe. A file is read anew each time.

    @property
    def file(self) -> Path:
        """As short as messages can name it."""
        path = Path(self.path)
        return path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path


class _Saved(msgspec.Struct):
    rayrig_lists: list[Source]


def save(sources: Sequence[Source]) -> Path:
    content = msgspec.json.encode(_Saved(list(sources)))
    names = "+".join(re.sub(r"[^\w-]", "", Path(source.path).stem) for source in sources)
    name = f"{names[:40]}-{hashlib.sha256(content).hexdigest()[:12]}.json"
    path = platformdirs.user_state_path("rayrig") / "lists" / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with atomic_write(path) as draft:
            draft.touch(mode=0o600)  # A list may hold a password.
            draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"The node list cannot be kept in {path}: {error.strerror}.") from None
    return path


def sources_in(path: Path) -> list[Source]:
    """Empty for any other path."""
    try:
        if not path.is_file():
            return []
        with path.open("rb") as file:
            if file.read(len(_START)) != _START:
                return []
            return msgspec.json.decode(_START + file.read(), type=_Saved).rayrig_lists
    except (OSError, msgspec.DecodeError):
        return []
