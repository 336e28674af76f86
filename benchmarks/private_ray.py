"""A Ray for rayrig's peers that, like rayrig's own, stays on loopback and calls nobody."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mltasks.engine.connection import private_environment


@contextmanager
def private_ray(slots: int) -> Iterator[Any]:
    """Gives the `ray` module, which must not have been imported before."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.environ.update(private_environment(Path(home)))
        import ray

        with ray.init(address="local", num_cpus=slots, include_dashboard=False, _temp_dir=home):
            yield ray
