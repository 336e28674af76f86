"""Putting a role's files in place in one visit, and noticing later that they have drifted."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .prefix import Prefix, Report, read_json, write_whole

FOLDER = "folder"


def install(
    prefix: Prefix,
    *,
    role: str,
    files: Mapping[str, str] = {},
    secrets: Mapping[str, str] = {},
    folders: Sequence[str] = (),
    services: Mapping[str, object] = {},
    dry_run: bool = False,
) -> Report:
    """Make the role's files exactly these, and remove those that it no longer has."""
    contents = {
        name: (text, 0o755 if text.startswith("#!") else 0o644) for name, text in files.items()
    }
    contents |= {name: (text, 0o600) for name, text in secrets.items()}
    for name, service in services.items():
        contents[f"etc/services/{name}.json"] = (json.dumps(service, indent=2) + "\n", 0o644)
    wanted = {name: _signature(text.encode(), mode) for name, (text, mode) in contents.items()}
    wanted |= dict.fromkeys(folders, FOLDER)

    record = prefix.installed / f"{role}.json"
    before = read_json(record) or {}
    differing = [name for name in wanted if signature(prefix.root / name) != wanted[name]]
    obsolete = [name for name in before if name not in wanted and (prefix.root / name).is_file()]
    if not dry_run:
        for name in differing:
            if name in contents:
                write_whole(prefix.root / name, *contents[name])
            else:
                (prefix.root / name).mkdir(parents=True)
        for name in obsolete:
            (prefix.root / name).unlink()
        write_whole(record, json.dumps(wanted), 0o600)
    return {"changed": bool(differing or obsolete), "details": differing + obsolete}


def drifted(prefix: Prefix) -> Iterator[str]:
    """The installed files that are no longer as they were written."""
    for record in sorted(prefix.installed.glob("*.json")):
        for name, expected in (read_json(record) or {}).items():
            if signature(prefix.root / name) != expected:
                yield name


def signature(path: Path) -> str | None:
    """Equal for equal files. A link stands for its target's name, which for a bundle is a hash."""
    if path.is_symlink():
        return str(path.readlink())
    if path.is_file():
        return _signature(path.read_bytes(), path.stat().st_mode & 0o777)
    return FOLDER if path.is_dir() else None


def _signature(content: bytes, mode: int) -> str:
    return f"{mode:o} {hashlib.sha256(content).hexdigest()}"
