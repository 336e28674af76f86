"""Choose which files of a trial's working folder come back, and report those that do not.

The rest stay on the node for as long as it has room, so that `--keep` can fetch them later.
"""

import contextlib
import glob
import heapq
import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.engine.transfer import size_of
from mltasks.engine.worker.listing import smallest, walk
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.ids import content_id
from mltasks.record import Attempt, is_asked_for
from rayrig_common.file_cache import link_or_copy
from rayrig_common.files import atomic_write

LIMIT_BYTES = 100 << 20

_MOST_RECORDED = 1000  # Names of files that were left.
_MOST_NAMED = 3
_SHARE_OF_DISK = 0.25  # Of the room that the node would have without the files that were left.


def take_outputs(
    node_folder: NodeFolder,
    attempt: Attempt,
    workdir: Path,
    sizes: dict[str, int],
    keep: Sequence[str],
) -> Attempt:
    """Move those of the files that are to come back to the attempt's output."""
    others = {name: size for name, size in sizes.items() if not is_asked_for(name, keep)}
    left = {name: others[name] for name in others.keys() - smallest(others, LIMIT_BYTES)}
    for name in sorted(sizes.keys() - left.keys()):
        _move(workdir / name, _free_name(node_folder.output(attempt), name))
    if not left:
        return attempt
    attempt = replace(attempt, left=_largest(left, _MOST_RECORDED))
    with contextlib.suppress(OSError):  # Then `--keep` runs the trial again.
        _set_aside(node_folder, attempt, workdir, left)
    return replace(attempt, notices=[*attempt.notices, _notice(left)])


def copy_outputs(output: Path, folder: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        (target := _free_name(output, name)).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(str(folder / name), str(target))


def fetch_left(node_folder: NodeFolder, attempt: Attempt, keep: Sequence[str]) -> Attempt:
    """Deliver a finished attempt again, with more of its files. Raises OSError if they are gone."""
    kept, output = _kept(node_folder, attempt), node_folder.output(attempt)
    left = {name: e.stat().st_size for name, e in walk(kept / "left") if e.is_file()}
    node_folder.make_room_for(attempt)
    shutil.copytree(kept / "output", output, copy_function=link_or_copy, dirs_exist_ok=True)
    # Those that an earlier `--keep` has fetched come again, since the head replaces them all.
    fetched = set(_largest(left, _MOST_RECORDED)).difference(attempt.left)
    wanted = (name for name in left if name in fetched or is_asked_for(name, keep))
    copy_outputs(output, kept / "left", wanted)
    node_folder.send_output(attempt)
    node_folder.forget(attempt)
    still_left = [name for name in attempt.left if not is_asked_for(name, keep)]
    if not still_left and len(left) <= _MOST_RECORDED:
        shutil.rmtree(kept, ignore_errors=True)
    return replace(attempt, left=still_left, notices=())


def _set_aside(
    node_folder: NodeFolder, attempt: Attempt, workdir: Path, left: dict[str, int]
) -> None:
    with atomic_write(_kept(node_folder, attempt)) as draft:
        shutil.copytree(node_folder.output(attempt), draft / "output", copy_function=link_or_copy)
        for name in left:
            _move(workdir / name, draft / "left" / name)
        (draft / "size").write_text(str(size_of(draft)))
    _drop_oldest(node_folder.left_behind)


def _drop_oldest(folder: Path) -> None:
    records = sorted(folder.glob("*/size"), key=os.path.getmtime)
    sizes = [int(record.read_text() or 0) for record in records]
    excess = sum(sizes) - _SHARE_OF_DISK * (sum(sizes) + shutil.disk_usage(folder).free)
    for record, size in zip(records, sizes, strict=True):
        if excess > 0:
            shutil.rmtree(record.parent, ignore_errors=True)
            excess -= size


def _kept(node_folder: NodeFolder, attempt: Attempt) -> Path:
    """Another run folder may have the same trial, but not with the same usage to the byte."""
    marks = [attempt.trial, attempt.number, repr(attempt.usage)]
    return node_folder.left_behind / content_id(marks)


def _free_name(output: Path, name: str) -> Path:
    """The log, the curve and what the trial wrote to `trial.dir` keep their names."""
    target, parts = output, name.split("/")
    for number, part in enumerate(parts, 1):
        target /= part
        while os.path.lexists(target) and (number == len(parts) or not target.is_dir()):
            target = target.with_stem(f"{target.stem}-2")
    return target


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def _largest(sizes: dict[str, int], count: int) -> list[str]:
    return heapq.nsmallest(count, sizes, key=lambda name: (-sizes[name], name))


def _notice(left: dict[str, int]) -> str:
    names = _largest(left, _MOST_NAMED)
    more = f" and {len(left) - len(names):,} more" if len(left) > len(names) else ""
    return (
        f"{', '.join(names)}{more} ({sum(left.values()) / 2**20:,.0f} MB) stayed behind, as "
        f"a trial brings back {LIMIT_BYTES >> 20} MB of its working folder. To fetch a file, run "
        f"the same command with --keep {shlex.quote(glob.escape(names[0]))}."
    )
