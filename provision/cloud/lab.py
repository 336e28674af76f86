"""A running lab as a provider: its nodes are switched on and off, and keep their disks."""

from provision.cloud.identity import Identity
from provision.cloud.provider import Instance, NoRoomError
from provision.cloud.spec import CloudSpec
from provision.inventory import read_inventory
from provision.lab import host
from provision.lab.lab import Lab


class LabProvider:
    def __init__(self, spec: CloudSpec, identity: Identity) -> None:
        host.require_root()
        self._cluster = identity.cluster
        self._lab = Lab(spec.path.parent / spec.lab)
        self._layout = self._lab.layout
        self._nodes = read_inventory(self._lab.inventory).nodes

    def check(self) -> None:
        pass

    def prepare(self, *, dry_run: bool = False) -> list[str]:
        return []

    def machines(self) -> list[Instance]:
        return [
            Instance(
                id=f"{node.name}@{booted:.3f}",
                cluster=self._cluster,
                name=node.name,
                state="running",
                created=booted,
                size=self._layout.options.system,
                login=node.login,
            )
            for node in self._nodes
            if (booted := self._lab.booted(node.name))
        ]

    def create(self, name: str, *, spot: bool) -> str:
        if name not in (node.name for node in self._nodes):
            raise NoRoomError(
                f"The lab in {self._lab.folder} has no {name}. Start it with more --nodes."
            )
        self._lab.boot(name)
        return next(machine.id for machine in self.machines() if machine.name == name)

    def delete(self, machine: Instance) -> None:
        self._lab.kill(machine.name)

    def clear(self) -> list[str]:
        return []
