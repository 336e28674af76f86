"""What `-i` may name other than a list of nodes: a running Ray, or a Slurm cluster."""

from collections.abc import Callable
from pathlib import Path

from provision.inventory.kinds import address_in, backend_section
from provision.inventory.listing import ListError
from provision.inventory.section import Section
from provision.ray_jobs.address import RayAddress, parse_address, read_ray
from provision.slurm.cluster import SlurmCluster, read_slurm

SlurmOrRay = RayAddress | SlurmCluster

_READERS: dict[str, Callable[[Section], SlurmOrRay]] = {"ray": read_ray, "slurm": read_slurm}


def read_backend(given: str | Path) -> SlurmOrRay | None:
    """None for what is to be read as a list of nodes. Connects to nothing."""
    if address := address_in(given):
        return parse_address(address)
    path = Path(given)
    try:
        section = backend_section(path)
        return _READERS[section.name](section) if section else None
    except ListError as error:
        raise error.in_file(path) from None
