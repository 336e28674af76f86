"""A node gets the files that are not in the plan's archive: those in S3, and private ones."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

from mltasks.engine.links import content_of
from mltasks.plan import Plan, StoredFile
from rayrig_common.files import DRAFT_PREFIX, atomic_write

_AT_ONCE = 8
_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Download:
    name: str
    file: StoredFile | None  # None for a private file.
    link: str = field(repr=False)


def downloads_of(plan: Plan, links: Mapping[str, str]) -> list[Download]:
    names = (*plan.stored, *plan.private)
    return [Download(name, plan.stored.get(name), links[name]) for name in names]


def fetch_stored(downloads: Sequence[Download], folder: Path) -> None:
    """Those that the folder lacks. After an outage, a later call goes on from there."""
    for draft in list(folder.rglob(f"{DRAFT_PREFIX}*")) if downloads else ():
        draft.unlink()  # The node was cut off while it fetched this.
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        missing = (each for each in downloads if not (folder / each.name).exists())
        list(pool.map(partial(_fetch, folder), missing))


def _fetch(folder: Path, download: Download) -> None:
    target = folder / download.name
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target, durable=True) as draft:
        if download.file:
            _copy_from_s3(download.file, download.link, draft)
        else:
            draft.touch(0o600)
            draft.write_bytes(content_of(download.link))


def _copy_from_s3(file: StoredFile, link: str, target: Path) -> None:
    where = f"{file.address} on {urlsplit(link).netloc}"
    try:
        with urlopen(link, timeout=_SILENCE_SECONDS) as body, target.open("wb") as copy:
            if body.headers.get("ETag", file.version).strip('"') != file.version:
                raise ValueError(f"{where} has changed since the sweep was planned")
            shutil.copyfileobj(body, copy)
            if copy.tell() != file.size:
                raise HTTPException("the connection broke off")
    except (OSError, HTTPException) as error:
        expired = isinstance(error, HTTPError) and error.code in (400, 403)
        hint = ". If its link has expired, stop the sweep and run it again" if expired else ""
        raise OSError(f"{where} cannot be read: {error}{hint}") from None
