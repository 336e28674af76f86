"""Numbered revisions of a page's data, and what differs between them. static/live.js applies it."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

Path = tuple[str | int, ...]
Change = (
    tuple[Path, Any] | tuple[Path]
)  # What to put at a path. Without that, delete what is there.

_KEPT_REVISIONS = 8
_MOST_CHANGED = 0.25  # Of a list's items. With more, the whole list is shorter to send.


class Revisions:
    """The data that is given must not be changed afterwards."""

    def __init__(self) -> None:
        self.number = 0
        self.data: Mapping[str, Any] = {}
        self._steps: deque[list[Change]] = deque(maxlen=_KEPT_REVISIONS)

    def update(self, data: Mapping[str, Any]) -> None:
        if step := list(changes(self.data, data)):
            self._steps.append(step)
            self.number += 1
        self.data = data

    def since(self, number: int) -> list[Change]:
        """A page that is far behind gets all of the data."""
        behind = self.number - number
        if not 0 <= behind <= len(self._steps):
            return list(changes({}, self.data))
        return list(chain.from_iterable(islice(self._steps, len(self._steps) - behind, None)))


def changes(old: object, new: object, path: Path = ()) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (((*path, key),) for key in old.keys() - new.keys())
        for key, value in new.items():
            if key not in old:
                yield (*path, key), value
            elif not _is_same(old[key], value):
                yield from changes(old[key], value, (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        differing = [index for index, item in enumerate(old) if not _is_same(item, new[index])]
        if len(differing) > _MOST_CHANGED * len(old):
            yield path, new
        else:
            yield from (((*path, at), new[at]) for at in (*differing, *range(len(old), len(new))))
    else:
        yield path, new


def _is_same(old: object, new: object) -> bool:
    return old is new or old == new
