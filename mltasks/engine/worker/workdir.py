"""A slot's working folder. Each attempt finds it as the project was shipped.

Its path stays the same, since a trainer that was imported once may have noted it. After an attempt,
only what has changed is put back, so no file is copied for each trial unless trials write to it.
"""

import heapq
import os
import shutil
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from mltasks.engine.folder import INPUTS
from mltasks.engine.worker.listing import FileListing, Stamp, smallest, walk
from mltasks.engine.worker.node_folder import WORKDIR, NodeFolder

_IMPORT_BYTES = 1 << 20  # More is taken for a download or a cache, not for output.
_WATCHED = 100  # Of the shared files, the largest are looked at while a trial runs.
_BACKDATE_NS = 10**9  # More than a tick of the file system's clock.


@dataclass
class Changes:
    files: dict[str, Stamp | None] = field(default_factory=dict)  # None where one is gone.
    folders: dict[str, bool] = field(default_factory=dict)  # Whether each is there now.

    def written(self) -> dict[str, int]:
        """The sizes of the regular files that are new or changed, but for a step's inputs."""
        return {
            name: stamp.size
            for name, stamp in self.files.items()
            if stamp and stat.S_ISREG(stamp.mode) and not name.startswith(f"{INPUTS}/")
        }


class Workdir:
    def __init__(self, parent: Path, node_folder: NodeFolder) -> None:
        """The parent is its own too, since a script may write to `../models`."""
        self._parent, self.path, self._node_folder = parent, parent / WORKDIR, node_folder
        self.remove()
        self.path.mkdir(parents=True)
        self._listings: dict[str | None, FileListing] = {}  # The project's, and those of steps.
        self._files: dict[str, Stamp | None] = {}  # What an attempt is to find.
        self._folders: set[str] = set()
        self._linked: dict[str, Stamp] = {}
        self._watched: list[str] = []
        self._imported = Changes()
        self.add(None)

    def add(self, step: str | None) -> None:
        """Have a step's outputs in it, which the node must have fetched."""
        if step in self._listings:
            return
        listing = self._listings[step] = self._node_folder.listing(step)
        for name in listing.folders:
            (self.path / name).mkdir(parents=True, exist_ok=True)
        self._folders.update(listing.folders, [INPUTS] if step else [])
        with self._node_folder.change_times(self._listings[None]) as times:
            for name in listing.files:
                with times.relinking(name):
                    self._place(name)
        self._watched = heapq.nlargest(_WATCHED, self._linked, key=self._linked.__getitem__)

    def changes(self) -> Changes:
        found: dict[str, Stamp | None] = {}
        folders = set()
        for name, entry in walk(self.path):
            if entry.is_dir(follow_symlinks=False):
                folders.add(name)
            else:
                found[name] = Stamp.of(entry)
        names = found.keys() | self._files.keys()
        return Changes(
            {name: found.get(name) for name in names if found.get(name) != self._files.get(name)},
            {name: name in folders for name in folders ^ self._folders},
        )

    def outside(self) -> list[str]:
        """What has been written beside it."""
        return sorted(f"../{name}" for name in os.listdir(self._parent) if name != WORKDIR)  # noqa: PTH208

    def overwritten(self, names: Collection[str] | None = None) -> str | None:
        """A shared file that some trial on this node has written to, among these or the largest.

        An attempt that may have read it has to start again. It then gets a copy of its own.
        """
        for name in self._watched if names is None else names:
            if (
                name in self._linked
                and Stamp.of(self._node_folder.files / name) != self._linked[name]
            ):
                return name
        return None

    def restore(self, changes: Changes) -> None:
        """Undo the changes. Any file among them may have been taken away meanwhile."""
        for name, stamp in changes.files.items():
            if stamp:
                (path := self.path / name).unlink(missing_ok=True)
                if path.suffix == ".py":  # Python trusts a cache of the same size and second.
                    shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        for name, is_there in sorted(changes.folders.items()):
            if is_there:
                shutil.rmtree(self.path / name, ignore_errors=True)
            else:
                (self.path / name).mkdir(exist_ok=True)
        for name in changes.files:
            self._files.pop(name, None)
            self._place(name)

    def keep_import(self) -> None:
        """What importing the trainer has written is there for each trial of that process."""
        self._imported = changes = self.changes()
        for name, stamp in changes.files.items():
            if stamp and stat.S_ISREG(stamp.mode) and name not in self._linked:
                earlier = stamp.modified - _BACKDATE_NS  # Or a trial's write might not show.
                os.utime(self.path / name, ns=(earlier, earlier))
            if not self.overwritten([name]):
                self._files[name] = Stamp.of(self.path / name)
        self._folders ^= changes.folders.keys()

    def small_files_of_import(self) -> set[str]:
        """Each trial's output gets these, such as a vocabulary that its model needs."""
        written = self._imported.written()
        small = smallest(written, _IMPORT_BYTES) if written else ()
        return {name for name in small if (self.path / name).is_file()}

    def of_import(self, changes: Changes) -> Changes:
        """Those that touch what the import wrote, which only another import can put back."""
        return Changes(
            {name: changes.files[name] for name in changes.files.keys() & self._imported.files},
            {n: changes.folders[n] for n in changes.folders.keys() & self._imported.folders},
        )

    def undo_import(self) -> None:
        self._folders ^= self._imported.folders.keys()
        self.restore(self._imported)
        self._imported = Changes()

    def remove(self) -> None:
        self._node_folder.remove_workdir(self._parent)

    def _place(self, name: str) -> None:
        """Put a file there as it was shipped, if it was."""
        self._linked.pop(name, None)
        source, target = self._node_folder.files / name, self.path / name
        for step, listing in self._listings.items():
            if (stamp := listing.files.get(name)) is None:
                continue
            target.unlink(missing_ok=True)
            is_intact = Stamp.of(source) == stamp
            if is_intact and name in listing.shared and _link(source, target):
                self._files[name] = self._linked[name] = stamp
            else:
                shutil.copy2(
                    source if is_intact else self._node_folder.fetch_again(name, step), target
                )
                self._files[name] = Stamp.of(target)


def _link(source: Path, target: Path) -> bool:
    try:
        target.hardlink_to(source)
    except OSError:  # Not every disk has hard links.
        return False
    return True
