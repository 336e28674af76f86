"""Names among the shipped files, where a folder's name stands for all that is in it."""

from collections.abc import Iterator, Set


def with_folders(name: str) -> Iterator[str]:
    """The name, and then each folder above it."""
    while name:
        yield name
        name = name.rpartition("/")[0]


def is_under(name: str, paths: Set[str]) -> bool:
    return not paths.isdisjoint(with_folders(name))
