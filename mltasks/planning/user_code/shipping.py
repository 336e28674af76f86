"""Which files of a folder are shipped to the nodes: not secrets, ignored files or our outputs."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.planning.user_code.ignore_files import Ignores
from mltasks.record import Launch
from rayrig_common.errors import InputError

MOST_FILES = 50_000
MOST_BYTES = 4 * 2**30

_NEVER = {".git", ".hg", ".svn", ".ssh", ".gnupg", ".aws", ".netrc", "__pycache__", ".DS_Store"}
_NEVER |= {".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
LOCK_FILES = {"uv.lock", "poetry.lock", "pdm.lock", "pixi.lock", "Pipfile.lock", "pylock.toml"}
LOCK_FILES |= {"conda-lock.yml", "requirements.lock", "renv.lock", "Manifest.toml", "Cargo.lock"}
LOCK_FILES |= {"package-lock.json", "yarn.lock", "pnpm-lock.yaml", "go.sum", "flake.lock"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_SPREADSHEET_LOCKS = ("~$", ".~lock.")
_KEY_SUFFIXES = {".p12", ".pfx", ".ppk"}
_PRIVATE_KEY = re.compile(rb"BEGIN [A-Z0-9 ]*PRIVATE KEY[ A-Z]*-+(?:\\n|\s)+[\w+/:-]{7}")
_NODE_PASSWORD = re.compile(rb"ansible_(become_|ssh_|sudo_)?pass(word)?\W{0,2}[:=]")
_SECRET_WITHIN = 16_384
# A file that is open in another program gets a numbered copy.
_OF_A_RUN = (
    r"journal\.sqlite(-wal|-shm|-journal)?",
    r"(results|summary|superseded)(-\d+)?\.csv|results(-\d+)?\.xlsx|report\.html",
    r"input/files-[a-z0-9]{12}\.(tar|json)|input/by-hash",
    r"trials/[a-z2-7]{12}|live/[a-z2-7]{12}\.\d+|tensorboard/row-[^/]+",
    r"input/folders\.txt|input/environment-[a-z2-7]{12}|mlflow\.db|mlflow/[0-9a-f]{32}",
    r"artifact\.tar\.gz|reproduction(-\d+)?\.csv",
    r"figures/(.+/)?(ranking|importance|(curves|effect|heat-map|trade-off)(-[a-z0-9-]+)?)\.(pdf|svg)",
)
_OF_A_FLOW = r"steps(-\d+)?\.csv|steps|sweeps"
_OF_A_STUDY = r"study\.json|versions\.msgpack|scaling\.csv|report\.html"
_LEASES = re.compile(rb'\[\s*\{\s*"job": "\w+",\s*"machine": ')


@dataclass(frozen=True)
class Contents:
    files: list[Path] = field(default_factory=list)  # To ship.
    empty: list[Path] = field(default_factory=list)  # Folders, such as one for checkpoints.
    left_out: dict[Path, Path | None] = field(default_factory=dict)  # By which ignore file, if any.


def files_under(folder: Path) -> list[Path]:
    return contents_of(folder).files


def contents_of(folder: Path) -> Contents:
    contents, size = Contents(), 0
    # The project may be the run folder, and then shares `input` with the archives.
    is_shared = folder.name == "input" and SweepFolder(folder.parent).journal.exists()
    home = folder.parent if is_shared else folder
    is_of_run, start = run_files_in(home), len(home.parts)

    def is_ours(path: Path) -> bool:
        return is_of_run("/".join(path.parts[start:]))

    for path in _walk(folder, Ignores.above(folder), frozenset(), is_ours, contents.left_out):
        if path.is_dir():
            contents.empty.append(path)
            continue
        contents.files.append(path)
        size += path.stat().st_size
        if len(contents.files) > MOST_FILES or size > MOST_BYTES:
            raise InputError(
                f"{folder}: too much to ship. The limit is {MOST_FILES:,} files and "
                f"{MOST_BYTES // 2**30} GiB, and it was passed at {path.relative_to(folder)}. List "
                "what trials do not need in .rayrigignore, or give the code a folder of its own."
            )
    return contents


def may_ship(path: Path) -> bool:
    """Whether a file or folder may leave this machine, whatever asks for it."""
    if path.name in _NEVER or path.name.startswith(_SPREADSHEET_LOCKS):
        return False
    if not os.access(path, os.R_OK):
        return False
    if path.is_dir():
        ours = (SweepFolder(path).journal, SweepFolder(path).private)  # A study has the latter.
        return not is_environment(path) and not any(map(os.path.lexists, ours))
    return path.is_file() and not _is_secret(path)


def may_ship_from(folder: Path) -> bool:
    """A run folder is never shipped whole, but one of its models may be asked for."""
    return folder.name not in _NEVER and not is_environment(folder)


def is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / marker) for marker in _ENVIRONMENT_MARKERS)


def _is_secret(path: Path) -> bool:
    """A private key, or a node list with a password."""
    with path.open("rb") as file:
        start = file.read(_SECRET_WITHIN)
    found = _PRIVATE_KEY.search(start) or _NODE_PASSWORD.search(start)
    return found is not None or path.suffix.lower() in _KEY_SUFFIXES


def _walk(
    folder: Path,
    ignores: Ignores,
    above: frozenset[Path],
    is_ours: Callable[[Path], bool],
    left_out: dict[Path, Path | None],
    folder_by: Path | None = None,
) -> Iterator[Path]:
    """`folder_by` is the file that ignores the folder, if only a part of it is taken back in."""
    real = folder.resolve()
    if any(visited.is_relative_to(real) for visited in above):
        return  # A link that leads back up.
    ignores = ignores.entering(folder)
    is_empty = bool(above) and not folder_by
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir()
        private = path.name.startswith(".") and real == Path.home()  # Histories, tokens, caches.
        is_lock = path.name in LOCK_FILES and not folder_by
        by = None if is_lock else ignores.by(path, is_folder, folder_by)
        is_empty &= by is not None
        if by and not (is_folder and ignores.reach_into(path)):
            left_out[path] = by
        elif private or is_ours(path) or not may_ship(path):
            left_out[path] = None
        elif is_folder:
            yield from _walk(path, ignores, above | {real}, is_ours, left_out, by)
        else:
            yield path
    if is_empty:
        yield folder


def run_files_in(root: Path) -> Callable[[str], bool]:
    """Tells which names are rayrig's own files, in a project that is also the run folder."""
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
        plans = [
            *(job.plan for job in journal.all(Job)),
            *(p.plan for p in journal.all(EarlierPlan)),
        ]
        yield from (re.escape(f"input/{Path(plan.source.path).name}") for plan in plans)
        if plans and plans[0].steps:
            yield _OF_A_FLOW
    yield from (re.escape(f"traces/{node}") for node in nodes)
