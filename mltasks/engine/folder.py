"""Where things lie in a sweep's folder. The run folder and a backend's copy look the same."""

from dataclasses import dataclass
from pathlib import Path

from mltasks.record import Attempt

INPUTS = "_steps_"  # Among a flow's files on a node: a folder for each step whose outputs it has.


def grid_in_archive(step: str) -> str:
    """Where the grid of a flow's sweep lies in the project's archive."""
    return f"_grids_/{step}"


def attempt_name(attempt: Attempt) -> str:
    return f"{attempt.trial}.{attempt.number}"


@dataclass(frozen=True)
class SweepFolder:
    root: Path

    @property
    def journal(self) -> Path:
        return self.root / "journal.sqlite"

    def trial(self, trial: str) -> Path:
        return self.root / "trials" / trial

    @property
    def live_files(self) -> Path:
        return self.root / "live"

    def live(self, attempt: Attempt) -> Path:
        """What has come so far of an attempt that runs, or was lost."""
        return self.live_files / attempt_name(attempt)

    def archive(self, name: str) -> Path:
        """The project's code and small files, as they were at a launch."""
        return self.root / "input" / f"files-{name}.tar"

    def shipment(self, name: str) -> Path:
        """Lists the parts that make up all of the project at that launch."""
        return self.archive(name).with_suffix(".json")

    def grid(self, path: str) -> Path:
        """The copy of the plan's grid, given the path of that."""
        return self.root / "input" / Path(path).name

    @property
    def parts(self) -> Path:
        return self.root / "input" / "by-hash"

    def lock(self, name: str) -> Path:
        """A folder that lists the exact packages of the trials' own environment."""
        return self.root / "input" / f"environment-{name}"

    @property
    def private(self) -> Path:
        """Working files. Deleting them between launches loses the checkpoints, but no result."""
        return self.root / ".rayrig"

    @property
    def shared_mark(self) -> Path:
        return self.private / "shared-disk"

    @property
    def is_shared(self) -> bool:
        """Whether it is on a Slurm cluster's shared disk, where locks cannot be trusted."""
        return self.shared_mark.exists()

    @property
    def incoming(self) -> Path:
        """Files of attempts that the scheduler has not accepted yet."""
        return self.private / "incoming"

    @property
    def checkpoints(self) -> Path:
        """A file for each unfinished trial that has saved one."""
        return self.private / "checkpoints"

    def checkpoint(self, trial: str) -> Path:
        return self.checkpoints / trial

    @property
    def handover(self) -> Path:
        """A folder for each finished step that another needs."""
        return self.private / "handover"

    def packed_outputs(self, step: str) -> Path:
        """One of those folders, packed for the nodes."""
        return self.handover / f".{step}.tar"

    @property
    def links(self) -> Path:
        return self.private / "links.json"

    @property
    def queue_name(self) -> Path:
        """Holds the path of the queue that the sweep is to join, on its scheduler's machine."""
        return self.private / "queue"

    @property
    def requests(self) -> Path:
        """A file for each request to the job since it started."""
        return self.private / "requests"

    def edited_grid(self, request: str) -> Path:
        return self.requests / f"{request}.grid"

    @property
    def rebuild_mark(self) -> Path:
        """Holds a job's id for as long as the run folder is only partly made from a head's."""
        return self.private / "rebuilding"

    @property
    def stop_request(self) -> Path:
        return self.private / "stop"

    @property
    def scheduler_lock(self) -> Path:
        return self.private / "scheduler.lock"

    @property
    def scheduler_log(self) -> Path:
        return self.private / "scheduler.log"
