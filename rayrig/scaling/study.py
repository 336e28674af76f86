"""What a study measures, and where its folder keeps each measurement."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Order
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted

WARM_UP = "warm-up"
_FILE = "study.json"


@dataclass(frozen=True)
class Point:
    """One timed run."""

    workers: int
    order: Order
    repeat: int  # From 1.


@dataclass(frozen=True)
class Study:
    """The folder stores this, so a new field needs a default."""

    grid: str
    work: str  # Names all that a run's time depends on, but for its point.
    workers: tuple[int, ...]  # Ascending.
    orders: tuple[Order, ...]
    repeats: int
    weak: bool  # Whether the grid is run once for each worker.
    on_nodes: bool  # Whether a worker is a node, or a slot of this machine.

    @property
    def points(self) -> list[Point]:
        every = itertools.product(self.orders, self.workers, range(1, self.repeats + 1))
        return [Point(workers, order, repeat) for order, workers, repeat in every]

    def shuffled(self) -> list[Point]:
        """Every size once, then every size again, so that drift favours none of them."""
        points = self.points
        random.shuffle(points)
        return sorted(points, key=lambda point: point.repeat)

    def run_folder(self, point: Point) -> Path:
        """Within the study's folder. Runs of other work keep theirs."""
        return Path("runs", f"{self.work}-{point.workers}-{point.order}-{point.repeat}")

    def size(self, workers: int) -> str:
        return counted(workers, "node" if self.on_nodes else "slot")

    def label(self, workers: int, order: Order) -> str:
        return self.size(workers) + (f", {order}" if len(self.orders) > 1 else "")

    def save(self, folder: Path) -> None:
        with atomic_write(folder / _FILE) as draft:
            draft.write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, folder: Path) -> "Study":
        try:
            return msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(
                f"{folder / _FILE} cannot be read: {error}. Run `rayrig scale` again with this "
                "folder as --out: it keeps the runs that are there."
            ) from None


def is_study(folder: Path) -> bool:
    return (folder / _FILE).is_file()


def runs_in(study: Path) -> list[SweepFolder]:
    """Those that were started, the warm-up and runs of other work included."""
    folders = map(SweepFolder, study.glob("runs/*/"))
    return [folder for folder in folders if folder.journal.exists()]
