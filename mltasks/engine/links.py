"""What a job needs and must not keep: signed links, private files, variables and URLs to notify.

They stay out of the journal and the run folder, which are kept and shared. They lie in a private
file on the scheduler's machine for as long as its job runs.
"""

import base64
import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from rayrig_common.files import atomic_write

_CONTENT = "data:;base64,"
_VARIABLE, _DESTINATIONS = "/env/", "/notify"  # No file's name starts so.


@dataclass(frozen=True)
class Destination:
    """Where `--notify` sends to."""

    url: str = field(repr=False)
    name: str  # For messages. It has no part of the URL.
    endpoint: tuple[str, int] | None = field(default=None, repr=False)  # Its host and port.


def link_holding(content: bytes) -> str:
    return _CONTENT + base64.b64encode(content).decode()


def content_of(link: str) -> bytes:
    return base64.b64decode(link.removeprefix(_CONTENT))


def variable_links(variables: Mapping[str, str]) -> dict[str, str]:
    return {_VARIABLE + name: link_holding(os.fsencode(text)) for name, text in variables.items()}


def variables_in(links: Mapping[str, str]) -> dict[str, str]:
    return {
        name.removeprefix(_VARIABLE): os.fsdecode(content_of(link))
        for name, link in links.items()
        if name.startswith(_VARIABLE)
    }


def destination_links(destinations: Sequence[Destination]) -> dict[str, str]:
    return {_DESTINATIONS: link_holding(msgspec.json.encode(destinations))} if destinations else {}


def destinations_in(links: Mapping[str, str]) -> list[Destination]:
    return msgspec.json.decode(content_of(links[_DESTINATIONS]), type=list[Destination])


def launchers_links(job: Job) -> Path | None:
    """The file on the machine that starts the job, if it needs one."""
    return Path(job.private, "links.json") if job.private else None


def save_links(job: Job, links: Mapping[str, str]) -> None:
    if file := launchers_links(job):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        _write(file, links)


def add_links(job: Job, folder: SweepFolder, more: Mapping[str, str]) -> None:
    """On the scheduler's machine, while the job runs."""
    _write(links_file(job, folder), {**read_links(job, folder), **more})


def links_file(job: Job, folder: SweepFolder) -> Path:
    """On the scheduler's machine."""
    return (None if job.inventory else launchers_links(job)) or folder.links


def read_links(job: Job, folder: SweepFolder) -> dict[str, str]:
    """On the scheduler's machine. Those of files are by their names in the plan."""
    if not (job.private or job.plan.stored or job.plan.private):
        return {}
    file = links_file(job, folder)
    try:
        return dict(json.loads(file.read_text()))
    except FileNotFoundError:
        lacking = ", ".join([*job.rules.variables, *job.plan.private, *job.plan.stored][:8])
        raise FileNotFoundError(
            f"{file} is gone, which held {lacking}. Run `rayrig sweep` again to give them anew."
        ) from None


def drop_links(job: Job, folder: SweepFolder) -> None:
    """On the scheduler's machine. Where a reminder of the expiry may follow, its URLs stay."""
    if job.notify and time.time() < (job.rules.expires or 0):
        with suppress(OSError):
            _write(folder.links, destination_links(destinations_in(read_links(job, folder))))
            return
    folder.links.unlink(missing_ok=True)
    if not job.inventory:
        drop_private_folder(job)


def drop_private_folder(job: Job) -> None:
    if job.private:
        shutil.rmtree(job.private, ignore_errors=True)


def _write(file: Path, links: Mapping[str, str]) -> None:
    with atomic_write(file, durable=True) as draft:
        draft.touch(0o600)
        draft.write_text(json.dumps(links))
