"""The shipped folders from which a trial imports the project's own packages."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mltasks.plan import Plan
from mltasks.planning.requirements import folder_of, name_of
from mltasks.planning.versions.manifest import trainers_of
from rayrig.environments.lock import Lock
from rayrig_common.errors import InputError


def import_paths(plan: Plan, lock: Lock | None) -> tuple[str, ...]:
    is_package = not plan.files.keys().isdisjoint(("pyproject.toml", "setup.py", "setup.cfg"))
    has_src = any(name.startswith("src/") for name in plan.files)
    paths = ["src"] * has_src + ["."] if is_package else []
    paths += _beside_entries(plan)
    for package in lock.local if lock else ():
        assert plan.requirements is not None
        folder = (folder_of(plan.requirements) / package.folder).resolve()
        found = [n for each in (folder / "src", folder) if (n := _shipped_as(each, plan.files))]
        if not found and package.folder != ".":
            raise InputError(
                f"{name_of(plan.requirements)} installs {package.name} from {folder}, which is "
                "not shipped. Give --project a folder that holds it too, or list a wheel of it."
            )
        paths += found
    return tuple(dict.fromkeys(paths))


def _beside_entries(plan: Plan) -> Iterator[str]:
    """For a project that declares no package: where those lie that its trainers may import."""
    packages = {Path(name).parent for name in plan.files if name.endswith("/__init__.py")}
    if Path("src") not in packages and any(each.parent == Path("src") for each in packages):
        yield "src"
    for trainer in trainers_of(plan).values():
        for file in (Path(word) for word in trainer.target if word.endswith(".py")):
            if file.parent in packages:
                yield str(next(up for up in file.parents if up not in packages))
            if trainer.kind == "function" and file.parent.name:
                yield "."


def _shipped_as(folder: Path, files: Mapping[str, str]) -> str | None:
    for name, path in files.items():
        if Path(path).is_relative_to(folder):
            inner = Path(path).relative_to(folder).as_posix()
            if name == inner or name.endswith(f"/{inner}"):
                return name.removesuffix(inner).rstrip("/") or "."
    return None
