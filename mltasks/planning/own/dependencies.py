"""The shipped files that a program may read, so that editing any other reruns nothing."""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mltasks.planning.own.references import References, references_of

_MODULE_SUFFIXES = (".py", "/__init__.py", "/__main__.py", ".js", ".rb", ".lua", ".pm")
_LONGEST_NAME = 300


@dataclass(frozen=True)
class Reach:
    """Some files and all that they lead to."""

    files: set[str]
    references: list[References]


class Dependencies:
    """Errs on the side of too many: a needless rerun costs less than a stale result."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self.names = files.keys()
        # A program may build a path from any folder, so each file is known by each of its endings.
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        for name in files:
            parts = name.split("/")
            for cut in range(len(parts)):
                self._by_ending["/".join(parts[cut:])].add(name)
                self._by_folder["/".join(parts[:cut])].add(name)

    def reach(self, entries: Iterable[str], references: Iterable[References] = ()) -> Reach:
        reach = Reach(set(), list(references))
        waiting = set(entries).union(*(self._named(found, "") for found in reach.references))
        while waiting:
            name = waiting.pop()
            reach.files.add(name)
            reach.references.append(found := references_of(self._files[name]))
            waiting |= set(self._named(found, posixpath.dirname(name))) - reach.files
        return reach

    def _named(self, references: References, folder: str) -> Iterator[str]:
        for module in references.modules:
            yield from self._modules(module, folder)
        for text in references.texts:
            if 0 < len(text) < _LONGEST_NAME:
                yield from self._matching(text, folder)

    def _modules(self, module: str, folder: str) -> Iterator[str]:
        """The module's file, and those of the packages that it is in."""
        parts = [part for part in re.split(r"[./]", module) if part]
        for count in range(1, len(parts) + 1):
            for suffix in _MODULE_SUFFIXES:
                ending = "/".join(parts[:count]) + suffix
                nearby = {ending, posixpath.join(folder, ending)} & self._files.keys()
                # Failing those, it may be found through sys.path or from a package further up.
                yield from nearby or self._by_ending.get(ending, set())

    def _matching(self, text: str, folder: str) -> Iterator[str]:
        name = re.sub(r"^(\.{0,2}/|\*+/)+", "", text).rstrip("/")
        if text.startswith("/") and text.count("/") > 2:
            return  # A place on the node itself.
        if "*" not in name:
            yield from self._by_ending.get(name, ())
            if name:
                yield from self._by_folder.get(name, ())
                yield from self._by_folder.get(posixpath.join(folder, name), ())
        elif PurePosixPath(name).suffix[1:].isalnum() or re.match(r"[\w-]+/", name):
            for ending in fnmatch.filter(self._by_ending, name.replace("**/", "*")):
                yield from self._by_ending[ending]
