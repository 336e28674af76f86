"""Copy a plan's files into parts. What this machine's cache has already is not read again."""

import hashlib
import logging
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from mltasks.engine.folder import grid_in_archive
from mltasks.engine.shipment import END_OF_TAR, Part, Shipment, tar_member
from mltasks.plan import Plan
from mltasks.planning.user_code.paths import SCRIPT_SUFFIXES
from mltasks.planning.user_code.shipping import LOCK_FILES
from mltasks.planning.versions.remembered import LARGE_BYTES, Remembered, grouped, of_content
from rayrig_common.file_cache import FileCache

_log = logging.getLogger(__name__)

_MOST_ALONE = 256  # Of the small files, so many are a part each. Code comes first.
_CODE_SUFFIXES = SCRIPT_SUFFIXES - {".jar"} | {".yaml", ".yml", ".toml", ".cfg", ".ini", ".pyx"}
_CODE_SUFFIXES |= {".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".f", ".f90", ".rs"}


def pack_parts(plan: Plan, folder: Path, cache: FileCache) -> Shipment:
    """The parts are put in the folder, under their digests."""
    packer = _Packer(plan, folder, cache)
    sizes = {name: os.path.getsize(path) for name, path in plan.files.items()}  # noqa: PTH202
    code = set(filter(is_code, sizes))
    small = [name for name in sizes if sizes[name] <= LARGE_BYTES]
    small.sort(key=lambda name: (name not in code, name.count("/"), name))
    many = set(small[_MOST_ALONE:])
    parts = [packer.alone(name, is_code=name in code) for name in sizes if name not in many]
    for names, has_code in ((many & code, True), (many - code, False)):
        groups = grouped({name: sizes[name] for name in names})
        parts += (packer.together(group, is_code=has_code) for group in groups)
    return Shipment(parts, plan.empty_folders)


def is_code(name: str) -> bool:
    path = PurePosixPath(name)
    is_grid = name.startswith(grid_in_archive(""))
    return is_grid or path.suffix.lower() in _CODE_SUFFIXES or path.name in LOCK_FILES


class _Packer:
    def __init__(self, plan: Plan, folder: Path, cache: FileCache) -> None:
        self._files, self._folder, self._cache = plan.files, folder, cache
        counted = plan.manifest.digests if plan.manifest else {}
        self._counted = {path for name, path in plan.files.items() if name in counted}

    def alone(self, name: str, *, is_code: bool) -> Part:
        known = of_content(path := self._files[name])
        (status,) = known.statuses
        digest, size = self._stored(known, partial(_pieces, path))
        return Part(digest, size, name, _mode(status), status.st_mtime_ns, is_code)

    def together(self, names: Sequence[str], *, is_code: bool) -> Part:
        files = {name: self._files[name] for name in names}
        known = Remembered(f"tar of {names}", list(files.values()))
        return Part(*self._stored(known, partial(_tar, files, known.statuses)), is_code=is_code)

    def _stored(self, known: Remembered, read: Callable[[], Iterable[bytes]]) -> tuple[str, int]:
        """The digest is that of the copy, whatever happens to the original meanwhile."""
        digest = "".join(known.recall() or ())
        if not (digest and self._take(digest)):
            hashed = hashlib.sha256()
            with (draft := self._folder / "draft").open("wb") as copy:
                for piece in read():
                    hashed.update(piece)
                    copy.write(piece)
            known.remember([digest := hashed.hexdigest()])
            for path in self._counted.intersection(known.changed()):
                _log.warning("%s changed while it was read. Trials may get half of that.", path)
            if self._take(digest):
                draft.unlink()
            else:
                self._cache.add(digest, draft.rename(self._folder / digest))
        return digest, (self._folder / digest).stat().st_size

    def _take(self, digest: str) -> bool:
        return (self._folder / digest).exists() or self._cache.take(digest, self._folder / digest)


def _mode(status: os.stat_result) -> int:
    return stat.S_IMODE(status.st_mode) & 0o755 | 0o600


def _pieces(path: str) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        yield from iter(partial(file.read, LARGE_BYTES), b"")


def _tar(files: Mapping[str, str], statuses: Sequence[os.stat_result]) -> Iterator[bytes]:
    for (name, path), status in zip(files.items(), statuses, strict=True):
        yield tar_member(name, Path(path).read_bytes(), _mode(status), status.st_mtime)
    yield END_OF_TAR
