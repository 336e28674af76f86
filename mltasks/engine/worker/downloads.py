"""A node gets the files that are not in the plan's archive: those in S3, and private ones."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

from mltasks.engine.folder import SweepFolder
from mltasks.engine.links import content_of, read_links
from mltasks.plan import Plan, StoredFile

_AT_ONCE = 8
_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Download:
    name: str
    file: StoredFile | None  # None for a private file.
    link: str = field(repr=False)


def downloads_of(plan: Plan, folder: SweepFolder) -> list[Download]:
    links = read_links(folder) if plan.stored or plan.private else {}
    names = (*plan.stored, *plan.private)
    return [Download(name, plan.stored.get(name), links[name]) for name in names]


def fetch_stored(downloads: Sequence[Download], folder: Path) -> None:
    """Those that the folder lacks. After an outage, a later call goes on from there."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        missing = (each for each in downloads if not (folder / each.name).exists())
        list(pool.map(partial(_fetch, folder), missing))


def _fetch(folder: Path, download: Download) -> None:
    target, file = folder / download.name, download.file
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".{target.name[:200]}.incomplete")
    if file is None:
        unfinished.touch(0o600)
        with unfinished.open("wb") as copy:
            copy.write(content_of(download.link))
            copy.flush()
            os.fsync(copy.fileno())
        unfinished.replace(target)
        return
    where = f"{file.address} on {urlsplit(download.link).netloc}"
    try:
        with (
            urlopen(download.link, timeout=_SILENCE_SECONDS) as body,
            unfinished.open("wb") as copy,
        ):
            if body.headers.get("ETag", file.version).strip('"') != file.version:
                raise ValueError(f"{where} has changed since the sweep was planned")
            shutil.copyfileobj(body, copy)
            if copy.tell() != file.size:
                raise HTTPException("the connection broke off")
            copy.flush()
            os.fsync(copy.fileno())
    except (OSError, HTTPException) as error:
        expired = isinstance(error, HTTPError) and error.code in (400, 403)
        hint = ". If its link has expired, stop the sweep and run it again" if expired else ""
        raise OSError(f"{where} cannot be read: {error}{hint}") from None
    unfinished.replace(target)
