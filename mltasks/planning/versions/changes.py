"""The differences between two manifests, and which trials each of them affects."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from mltasks.plan import Manifest, Trial
from mltasks.planning.user_code.paths import is_under, with_folders
from mltasks.planning.versions.manifest import BUILTIN_TRAINER, ignoring


class FileChange(NamedTuple):
    name: str
    how: Literal["changed", "added", "removed"]


class ManifestChanges:
    def __init__(self, old: Manifest, new: Manifest) -> None:
        old = ignoring(old, set(new.ignored))
        named, shared = {*old.named, *new.named}, {*old.shared, *new.shared}
        staying, extra = set(old.named) & set(new.named), set(old.extra)
        since = set(new.once_named).difference(old.once_named)
        self._of_all: set[FileChange] = set()
        self._by_path: dict[str, set[FileChange]] = defaultdict(set)
        self._known: dict[tuple[tuple[str, ...], ...], frozenset[FileChange]] = {}
        self.of_some: set[FileChange] = set()  # To report: in files that only some rows name.
        for change in _differences(old, new):
            owners = named.intersection(with_folders(change.name))
            for path in owners:
                self._by_path[path].add(change)
            if owners and not owners & staying:
                if change.how == "added" and not owners & shared:
                    continue  # It came with the rows that name it.
                if change.how == "removed" and owners <= extra:
                    continue  # It may well be there still, and was only shipped for its rows.
            if change.how == "added" and not owners and is_under(change.name, since):
                continue  # It came with a row that has gone again.
            if not owners or owners & shared:
                self._of_all.add(change)
            elif change.name != BUILTIN_TRAINER:
                self.of_some.add(change)

    def between(self, old: Trial, new: Trial) -> frozenset[FileChange]:
        """Those that affect a trial, as it was planned then and now."""
        if new.data is not None:  # The built-in trainer reads nothing else.
            dataset = [FileChange(str(new.params["dataset"]), "changed")] * (old.data != new.data)
            return frozenset([*dataset, *self._by_path.get(BUILTIN_TRAINER, ())])
        if (key := (old.reads, new.reads)) not in self._known:
            own = (self._by_path.get(path, ()) for path in (*old.reads, *new.reads))
            self._known[key] = frozenset(self._of_all.union(*own))
        return self._known[key]


def remembering(new: Manifest, old: Manifest) -> Manifest:
    """`new`, plus the files of rows that were removed, so their results can still be judged."""
    once = set(old.named).difference(old.shared, old.extra).union(old.once_named)
    # A file that counts for all may come back with its row, and have changed meanwhile.
    gone = set(old.shared).intersection(old.extra).difference(new.named)
    digests = {k: v for k, v in old.digests.items() if k not in new.digests and is_under(k, gone)}
    gone &= {path for name in digests for path in with_folders(name)}
    return replace(
        new,
        digests={**new.digests, **digests},
        named=_joined(new.named, gone),
        shared=_joined(new.shared, gone),
        extra=_joined(new.extra, gone),
        once_named=tuple(sorted(once.difference(new.named))),
    )


def _joined(paths: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({*paths, *more}))


def _differences(old: Manifest, new: Manifest) -> Iterable[FileChange]:
    for name, digest in new.digests.items():
        if old.digests.get(name) != digest:
            yield FileChange(name, "changed" if name in old.digests else "added")
    yield from (FileChange(name, "removed") for name in old.digests.keys() - new.digests.keys())
