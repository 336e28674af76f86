"""Watching from Python."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rayrig.arguments import with_types
from rayrig_common.errors import InputError


@contextmanager
@with_types
def watch(folder: str | Path, *, port: int = 0) -> Iterator[str]:
    """Serve a sweep's or a flow's report, live, while the block lasts, as `rayrig watch` does.

    Yields the page's address, which holds its token. Without a `port`, any free one is taken.
    Leaving the block never stops the sweep.
    """
    with serving(Path(folder), port) as address:
        yield address


@contextmanager
def serving(path: Path, port: int) -> Iterator[str]:
    from mltasks.engine.folder import SweepFolder
    from rayrig.scaling.study import is_study
    from rayrig.sweeps.s3 import viewed_folder
    from rayrig.watching.server import Server
    from rayrig.watching.watcher import Watcher

    if is_study(path):
        raise InputError(
            f"{path} is a scaling study, which has no live page. To watch one of its runs, name a "
            f"folder in {path}/runs."
        )
    with viewed_folder(path) as here, Server(Watcher(SweepFolder(here.resolve())), port) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()
            server.watcher.rest()
