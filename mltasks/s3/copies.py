"""Copies, in the user's cache, of the S3 objects that this machine itself must read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from mltasks.plan import StoredFile
from mltasks.s3.address import Address, address_of
from mltasks.s3.bucket import Bucket
from rayrig_common.errors import InputError


@contextmanager
def local_grid(path: Path) -> Iterator[Path]:
    """A fresh copy of a grid in S3, in a folder that tells where it came from. Else the path.

    Errors about the copy name the S3 address instead.
    """
    if (address := address_of(path)) is None:
        yield path
        return
    bucket, copy = Bucket(address.bucket), address.under(_grids())
    _the_object(bucket, address)
    bucket.download(address, copy)
    try:
        yield copy
    except InputError as error:
        problems = (problem.replace(str(copy), str(address)) for problem in error.problems)
        raise type(error)(*problems) from None


def origin_of(folder: Path) -> Address | None:
    """The place in S3 that a grid's folder stands for, if it does."""
    if not folder.is_relative_to(grids := _grids()):
        return None
    return address_of(f"s3://{folder.relative_to(grids).as_posix()}")


def local_data(path: Path | str) -> Path:
    """A copy of a file in S3, which is fetched once for each version. Else the path."""
    if (address := address_of(path)) is None:
        return Path(path)
    bucket = Bucket(address.bucket)
    stored = _the_object(bucket, address)
    copy = address.under(_cache() / "data" / re.sub(r"\W", "-", stored.version))
    if not copy.exists():
        bucket.download(address, copy)
    return copy


def _the_object(bucket: Bucket, address: Address) -> StoredFile:
    found = bucket.listing(address)
    if address.path not in found:
        what = "is a folder. Name a file in it" if found else "does not exist. Check its name"
        raise InputError(f"{address} on {bucket.endpoint} {what}.")
    return found[address.path]


def _cache() -> Path:
    return user_cache_path("rayrig").resolve() / "s3"


def _grids() -> Path:
    return _cache() / "grids"
