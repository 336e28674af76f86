"""Resolve a plan's requirements once, and use that lock from then on."""

import logging
import platform
import sys
from pathlib import Path

from platformdirs import user_cache_path

from mltasks.engine.folder import SweepFolder
from mltasks.ids import content_id
from mltasks.plan import Plan, Requirements
from mltasks.planning.requirements import folder_of, kind_of, name_of, read_requirements
from rayrig.environments.build_script import platform_name
from rayrig.environments.import_paths import import_paths
from rayrig.environments.lock import Lock
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)


class Locks:
    """Finds a plan's lock in its run folder or in this machine's cache, or else resolves it."""

    def __init__(self, plan: Plan, folder: SweepFolder | None, *, is_resumed: bool = False) -> None:
        self._plan, self._folder, self._is_resumed = plan, folder, is_resumed
        file = plan.requirements and plan.requirements.path
        is_conda = file and kind_of(Path(file)) == "conda"  # Only conda has builds for a GPU.
        self._gpus = bool(is_conda) and any(trial.needs.gpus for trial in plan.trials)

    def check(self, *, is_local: bool) -> None:
        """Refuse impossible requirements before any node is asked what it is."""
        if self._plan.requirements:
            is_like_this = is_local or sys.platform == "linux"
            here = platform_name(platform.system(), platform.machine())
            import_paths(self._plan, self.lock_for(here if is_like_this else "linux-64"))

    def lock_for(self, platform: str) -> Lock:
        requirements = self._requirements
        base = folder_of(requirements)
        stored = self._folder and Lock.load(self._folder.lock(self.key(platform)))
        if stored and (self._is_resumed or stored.is_current(base)):
            return stored
        cache = user_cache_path("rayrig") / "locks" / content_id([self.key(platform), str(base)])
        if (cached := Lock.load(cache)) and cached.is_current(base):
            return cached
        if self._is_resumed:
            self._check_unchanged(platform)
        from rayrig.environments.resolving import resolve  # Slow to import.

        _log.info("Resolving %s.", name_of(requirements))
        (lock := resolve(requirements, platform, gpus=self._gpus)).save(cache)
        return lock

    def keep(self, lock: Lock) -> None:
        if self._folder:
            lock.save(self._folder.lock(self.key(lock.platform)))

    def key(self, platform: str) -> str:
        return content_id([self._requirements.digest, platform, self._gpus])

    @property
    def _requirements(self) -> Requirements:
        assert self._plan.requirements is not None
        return self._plan.requirements

    def _check_unchanged(self, platform: str) -> None:
        planned = self._requirements
        file = Path(planned.path) if planned.path else None
        if file and not (file.is_file() and read_requirements(file, planned.python) == planned):
            raise InputError(
                f"The run folder has no lock for {platform} machines, and {file} has changed or "
                "gone. Name the grid and --requirements instead, with this folder as --out."
            )
