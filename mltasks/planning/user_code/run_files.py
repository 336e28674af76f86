"""rayrig's own files in a run folder that is also the project's folder, as with `--out .`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mltasks.engine.entries import Past
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.record import Launch
from rayrig_common.errors import InputError

# A file that is open in another program gets a numbered twin.
_OF_A_RUN = (
    r"journal\.sqlite(-wal|-shm|-journal)?",
    r"(results|summary|superseded)(-\d+)?\.csv|results(-\d+)?\.xlsx|report\.html",
    r"input/files-[a-z0-9]{12}\.tar|trials/[a-z2-7]{12}|tensorboard/row-[^/]+",
    r"input/folders\.txt|mlflow\.db|mlflow/[0-9a-f]{32}",
)
_OF_A_FLOW = r"steps(-\d+)?\.csv|steps|sweeps"
_OF_A_STUDY = r"study\.json|versions\.msgpack|scaling\.csv|report\.html"
_LEASES = re.compile(rb'\[\s*\{\s*"job": "\w+",\s*"machine": ')


def run_files_in(root: Path) -> Callable[[str], bool]:
    """Tells whether a name, relative to the folder, is one of them or lies in one."""
    patterns = "|".join(_patterns(SweepFolder(root)))
    ours = re.compile(f"(?:{patterns})(/|$)")
    return lambda name: ours.match(name) is not None


def _patterns(folder: SweepFolder) -> Iterator[str]:
    yield re.escape(folder.private.name)
    if not folder.journal.exists():
        if folder.private.is_dir() and (folder.root / "study.json").exists():
            yield _OF_A_STUDY
        return
    yield from _OF_A_RUN
    with suppress(OSError):
        if _LEASES.match((folder.root / "machines.json").read_bytes()):
            yield r"machines\.json"
    nodes = {file.parent.name for file in folder.root.glob("traces/*/.progress.json")}
    with suppress(InputError, OSError), Journal(folder) as journal:
        nodes |= {machine.name for launch in journal.all(Launch) for machine in launch.machines}
        plans = [*(job.plan for job in journal.all(Job)), *(p.plan for p in journal.all(Past))]
        yield from (re.escape(f"input/{Path(plan.source.path).name}") for plan in plans)
        if plans and plans[0].steps:
            yield _OF_A_FLOW
    yield from (re.escape(f"traces/{node}") for node in nodes)
