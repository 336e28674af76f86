"""Slurm's commands, on the machine that has them."""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath

from provision.cluster import Cluster
from provision.errors import NodeError
from provision.node import Inventory, Node
from provision.shell import LocalShell, Shell
from provision.slurm.cluster import SlurmCluster
from provision.slurm.scripts import FIND_SLURM, sbatch_options
from rayrig_common.errors import InputError

_SECONDS = 120
_NOT_FOUND = 127
_OVER = {
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL"),
    *("OUT_OF_MEMORY", "DEADLINE", "REVOKED", "SPECIAL_EXIT"),
}


@dataclass(frozen=True)
class SlurmJob:
    """A job as squeue lists it, which it does until some minutes after its end."""

    id: int
    name: str
    state: str
    reason: str  # Why it waits.
    start: str  # As Slurm expects it, on the cluster's clock.
    nodes: str

    @property
    def is_over(self) -> bool:
        return self.state in _OVER

    def __str__(self) -> str:
        job = f"Slurm job {self.id}"
        if self.state == "RUNNING":
            return f"{job} runs on {self.nodes}."
        if self.state != "PENDING":
            return f"{job} is {self.state}."
        why = "" if self.reason == "None" else f" ({self.reason})"
        when = f", to start at about {self.start}" if self.start[:1].isdigit() else ""
        return f"{job} waits in the queue{why}{when}."


class LoginNode:
    """Making one connects to nothing."""

    def __init__(self, cluster: SlurmCluster) -> None:
        self.cluster = cluster
        self.name = cluster.login.host if cluster.login else "this machine"
        self.shell: Shell = LocalShell()
        if cluster.login:
            node = Node(self.name, "head", cluster.login)
            self.shell = Cluster(Inventory(cluster.path, (node,))).connect(node)

    @cached_property
    def folder(self) -> PurePosixPath:
        """Where rayrig keeps its files. Every node must see it."""
        home = self.shell.run(["sh", "-c", 'printf %s "$HOME"'], timeout=_SECONDS)
        return PurePosixPath(os.fsdecode(home), self.cluster.folder)

    def check(self) -> None:
        """Raises InputError unless Slurm would take the job. Creates nothing."""
        try:
            self._check_request()
            nearest = 'until [ -e "$1" ]; do set -- "$(dirname "$1")"; done; [ -d "$1" -a -w "$1" ]'
            if self._try("sh", "-c", nearest, "sh", str(self.folder))[0]:
                raise NodeError(f"You cannot write to {self.folder}. Choose another `folder`.")
        except NodeError as error:
            raise InputError(f"{self.cluster.path}: {error}") from None

    def queue(self) -> list[SlurmJob]:
        """The user's jobs that are rayrig's, oldest first."""
        listing = self._ask("squeue", "-h", "--all", "--states=all", "--me", "-o%A|%j|%T|%r|%S|%N")
        rows = (line.split("|") for line in listing.splitlines() if "|rayrig-" in line)
        return sorted((SlurmJob(int(row[0]), *row[1:6]) for row in rows), key=lambda job: job.id)

    def put_first(self, job: SlurmJob) -> None:
        """Before the user's other waiting jobs. Raises InputError where the site forbids that."""
        status, said = self._try("scontrol", "top", str(job.id))
        if status:
            raise InputError(
                f"Slurm decides the order of its queue, and does not let job {job.id} go before "
                f"your others: {said.rstrip('.')}. That takes `enable_user_top` in the site's "
                "SchedulerParameters. You can hold the others back with `scontrol hold`."
            )

    def program(self, *names: str) -> str | None:
        """The path of the first of these that can be run there."""
        return next((path for status, path in map(self._find, names) if not status), None)

    def _find(self, name: str) -> tuple[int, str]:
        return self._try("command", "-v", name)

    def _check_request(self) -> None:
        options = sbatch_options(self.cluster)
        status, said = self._try("sbatch", "--test-only", *options, "--wrap=true")
        if status == _NOT_FOUND:
            advice = "" if self.cluster.login else ", or name one as `login: user@host`"
            raise NodeError(f"{self.name} has no sbatch. Use a login node of the cluster{advice}.")
        if status:
            reasons = re.sub(r"(?m)^(sbatch|allocation failure): (error: )?", "", said)
            reason = "; ".join(line.rstrip(".") for line in reasons.splitlines())
            raise NodeError(f"Slurm refuses the job: {reason}.{self._advice(said.lower())}")

    def _advice(self, said: str) -> str:
        if not re.search("partition|node|time limit|gres|memory|processors|cpu", said):
            return ""
        status, table = self._try("sinfo", "-h", "-o%R|%D|%c|%m|%G|%l")
        partitions = [line.split("|") for line in table.splitlines() if line.count("|") == 5]
        if status or not partitions:
            return ""
        names = [row[0] for row in partitions]
        asked = [o.partition("=")[2] for o in self.cluster.options if o.startswith("--partition=")]
        close = get_close_matches(asked[0], names, n=1) if asked and asked[0] not in names else []
        guess = f' Did you mean "{close[0]}"?' if close else ""
        line = "\n  {}: {} nodes with {} cpus, {} MB and gres {}; time limit {}"
        offers = "".join(line.format(*row) for row in partitions).replace("(null)", "none")
        return f"{guess} Its partitions:{offers}"

    def _ask(self, *argv: str) -> str:
        status, said = self._try(*argv)
        if status:
            raise NodeError(f"{argv[0]} failed on {self.name}: {said.rstrip('.')}.")
        return said

    def _try(self, *argv: str) -> tuple[int, str]:
        script = f'{FIND_SLURM}\n"$@" 2>&1; printf "\\n%s" $?'
        output = self.shell.run(["bash", "-c", script, "bash", *argv], timeout=_SECONDS)
        said, _, status = output.decode(errors="replace").rpartition("\n")
        return int(status), said.strip()
