"""Whether a file's times can be trusted to show every write."""

import os
from contextlib import suppress
from functools import cache


def hides_mapped_writes(status: os.stat_result) -> bool:
    """On a file system in memory, a write through a memory map may change neither time."""
    return status.st_dev in _devices_in_memory()


@cache
def _devices_in_memory() -> set[int]:
    import psutil

    devices = set()
    for mount in psutil.disk_partitions(all=True):
        if mount.fstype in ("tmpfs", "ramfs"):
            with suppress(OSError):
                devices.add(os.stat(mount.mountpoint).st_dev)  # noqa: PTH116
    return devices
