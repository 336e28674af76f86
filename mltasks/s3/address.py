"""`s3://bucket/key`, as the user wrote it or as a Path has rewritten it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rayrig_common.errors import InputError

_SCHEME = re.compile("s3:(/+|$)", re.IGNORECASE)  # Of a bare s3://, a Path keeps no slash.
_BUCKET = re.compile(r"[A-Za-z0-9][\w.:-]+", re.ASCII)


@dataclass(frozen=True)
class Address:
    bucket: str
    key: str = ""  # With no slash at either end.

    def __str__(self) -> str:
        return f"s3://{self.path}"

    def __truediv__(self, name: str) -> "Address":
        return Address(self.bucket, f"{self.key}/{name}".strip("/"))

    @property
    def path(self) -> str:
        return f"{self.bucket}/{self.key}".rstrip("/")

    def under(self, folder: Path) -> Path:
        return folder / self.path


def address_of(text: str | os.PathLike[str]) -> Address | None:
    """None for anything that is not meant as an S3 address."""
    text = os.fspath(text).strip()
    if not (scheme := _SCHEME.match(text)):
        return None
    bucket, _, key = text[scheme.end() :].rstrip("/").partition("/")
    if not _BUCKET.fullmatch(bucket) or (key and not is_file_name(key)):
        raise InputError(f'"{text}" is not a usable S3 address. Write s3://BUCKET/FOLDER/NAME.')
    return Address(bucket, key)


def is_file_name(key: str) -> bool:
    """Whether a key stays inside a folder when it is taken as a path there."""
    return key.isprintable() and not {"", ".", ".."} & set(key.split("/"))


def refuse_address(path: str | os.PathLike[str], what: str) -> None:
    """Or it would be taken for a folder here that is named `s3:`."""
    if address := address_of(path):
        raise InputError(f"{address}: {what} cannot be in S3. Name one on this machine.")
