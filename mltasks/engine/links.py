"""Links to a plan's S3 files, which are signed, and to its private files, which hold the content.

Whoever holds one can read its file, so they stay out of the journal, which is kept and shared.
They lie in a private file beside the scheduler for as long as its job runs.
"""

import base64
import json
from collections.abc import Mapping

from mltasks.engine.folder import SweepFolder

_CONTENT = "data:;base64,"


def link_holding(content: bytes) -> str:
    return _CONTENT + base64.b64encode(content).decode()


def content_of(link: str) -> bytes:
    return base64.b64decode(link.removeprefix(_CONTENT))


def save_links(folder: SweepFolder, links: Mapping[str, str]) -> None:
    drop_links(folder)
    if links:
        folder.links.touch(0o600)
        folder.links.write_text(json.dumps(links))


def read_links(folder: SweepFolder) -> dict[str, str]:
    """By the names of the plan's stored and private files."""
    return dict(json.loads(folder.links.read_text()))


def drop_links(folder: SweepFolder) -> None:
    folder.links.unlink(missing_ok=True)
