"""A script for a backend, which prints a line of JSON about each sweep folder that it is given.

It reads the journal by itself, since the code in a folder is that of the rayrig that sent it.
"""

import fcntl
import json
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any


def describe(folder: Path) -> dict[str, Any]:
    is_running = _is_locked(folder / ".rayrig/scheduler.lock")  # First, as it may end meanwhile.
    entries = defaultdict(list)
    for _, kind, _, body in _rows(folder):
        entries[kind].append(json.loads(body))
    job, latest = entries["job"][-1], {each["trial"]: each for each in entries["attempt"]}
    results = [
        (each["trial"], each["finished"])
        for each in latest.values()
        if each["ending"] not in (None, "lost") and each["finished"] >= job["requested"]
    ]
    return {
        "id": job["id"],
        "home": job["home"],
        "owner": job.get("owner", ""),
        "owner_id": job.get("owner_id", ""),
        "is_running": is_running,
        "has_ended": any(job_state["ending"] for job_state in entries["pulse"][-1:]),
        "results": results,
    }


def _rows(folder: Path) -> Iterator[Any]:
    """Under Slurm, release 0.1.0 left the journal as it was sent, and put later rows in a file."""
    journal, later = (folder / "journal.sqlite").as_uri(), folder / "rows.jsonl"
    is_shared = later.exists() or (folder / ".rayrig/shared-disk").exists()
    options = "immutable=1" if is_shared else "mode=rw"
    with closing(sqlite3.connect(f"{journal}?{options}", uri=True)) as db:
        yield from db.execute("SELECT * FROM entries ORDER BY seq")
    with suppress(FileNotFoundError, ValueError), later.open() as lines:  # One may be half written.
        yield from map(json.loads, lines)


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def main(folders: list[str]) -> None:
    for folder in map(Path, folders):
        try:
            facts = describe(folder)
        except (OSError, ValueError, LookupError, sqlite3.Error) as error:
            facts = {"error": str(error)}
        # One with a suffix is still being sent, and one that has gone was fetched meanwhile.
        if not folder.suffix and (folder / "code").exists():
            sys.stdout.write(json.dumps({"path": str(folder), **facts}) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
