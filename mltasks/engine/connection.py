"""Gives the scheduler its Ray: the cluster that this node is part of, or one of its own."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.ray_private import local_node
from rayrig_common.scratch import scratch_folder

EMBEDDED_NODE = "local"

_OBJECT_STORE_BYTES = 512 << 20  # Only chunks of files pass through it.


@contextmanager
def cluster_ray() -> Iterator[None]:
    """Raises ConnectionError if the cluster does not answer."""
    import ray

    from mltasks.engine.remote import skip_extra_serializers

    skip_extra_serializers()
    with ray.init(log_to_driver=False, logging_level=logging.WARNING):
        yield


@contextmanager
def embedded_ray(folder: SweepFolder) -> Iterator[None]:
    """A Ray on loopback that has a token and calls nobody. Ray must not have been imported."""
    # Not in the run folder: Ray's sockets need a short path on a local disk.
    with scratch_folder(Path("/tmp")) as home:
        prefix = _prefix(folder)
        os.environ.update(private_environment(home), RAYRIG_PREFIX=str(prefix))
        import ray

        from mltasks.engine.remote import skip_extra_serializers

        skip_extra_serializers()
        try:
            with (
                local_node(EMBEDDED_NODE, home, _OBJECT_STORE_BYTES) as address,
                ray.init(address, log_to_driver=False, logging_level=logging.WARNING),
            ):
                yield
        finally:
            shutil.rmtree(prefix / "sweeps", ignore_errors=True)


def _prefix(folder: SweepFolder) -> Path:
    """Trials that have secrets work outside the run folder. Only masked files are left in it."""
    with Journal(folder) as journal:
        private = journal.job().private
    if private is None:
        return folder.private
    Path(private).mkdir(0o700, parents=True, exist_ok=True)
    (folder.private / "left").mkdir(exist_ok=True)
    Path(private, "left").unlink(missing_ok=True)
    Path(private, "left").symlink_to(folder.private / "left")
    return Path(private)


def private_environment(home: Path) -> dict[str, str]:
    """The variables under which a local Ray keeps to itself, and to this empty folder."""
    # Without this file Ray asks cloud metadata addresses who it runs on.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    (home / "token").write_text(secrets.token_hex(32))
    return {
        "RAYRIG_HOME": str(Path.home()),
        "RAYRIG_NODE": EMBEDDED_NODE,
        "HOME": str(home),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(home / "token"),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # One report is sent even when off.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps Ray to loopback.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or `uv run rayrig` would upload the project.
    }
