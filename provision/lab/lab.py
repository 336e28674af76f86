"""Start and stop a lab, and switch its nodes off and on."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock

from provision.lab import descriptions, host
from provision.lab.daemon import Daemon
from provision.lab.disk import key_pair, package_settings, write_disk
from provision.lab.hub import Hub
from provision.lab.image import base_image
from provision.lab.layout import MTU, LabLayout, LabMachine, hardware_address
from provision.lab.options import LabOptions, System
from provision.ssh.config import SshConfig
from rayrig_common.errors import InputError

BOOT_SCRIPT = Path(__file__).with_name("boot.sh")
NAMESPACES = ("--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--fork")


@dataclass(frozen=True)
class _SavedLab:
    layout: LabLayout
    image: str
    other_images: dict[str, str] = field(default_factory=dict)  # By the node's name.


class Lab:
    """The lab of a folder, running or not."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.inventory = self.folder / descriptions.INVENTORY
        self.manifest = self.folder / descriptions.MANIFEST
        self.ssh_config = self.folder / descriptions.SSH_CONFIG
        self.key = self.folder / descriptions.KEY
        self._state = self.folder / ".lab"
        self.hub = Hub(self._state)

    @property
    def layout(self) -> LabLayout:
        return self._record().layout

    def start(self, options: LabOptions, announce: Callable[[str], None] = lambda _: None) -> None:
        host.require_root()
        host.require_programs()
        self._make_folder()
        with self._lock():
            if self.hub.pid:
                raise InputError(
                    f"A lab is running in {self.folder}. End it with `rayrig lab stop`, or give"
                    " this one another --dir."
                )
            self._clear()
            systems = dict.fromkeys(map(options.system_of_node, range(options.nodes)))
            images = {system: str(base_image(system, announce)) for system in systems}
            try:
                self._start(options, images)
            except BaseException:
                self._clear()
                raise

    def stop(self) -> bool:
        """End every machine and delete its disk. Tells whether there was a lab."""
        host.require_root()
        if not self._state.is_dir():
            return False
        with self._lock():
            self._clear()
            shutil.rmtree(self._state)
        return True

    def kill(self, name: str | None = None) -> None:
        """Cut the power of one machine, or of all. Their disks stay."""
        machines = self._select(name)
        with self._lock():
            for each in machines:
                _cut_power(self._state / each.name, self.hub)

    def boot(self, name: str | None = None) -> None:
        """Switch on one machine, or all, unless it is on."""
        machines = self._select(name)
        with self._lock():
            self._boot([each for each in machines if not self.first_process(each.name)])

    def first_process(self, name: str) -> int | None:
        """The id that a node's process 1 has on this machine. None while the node is off."""
        return Daemon(self._state / name, name).pid

    def booted(self, name: str) -> float | None:
        """When a node was switched on, in Unix seconds. None while it is off."""
        return Daemon(self._state / name, name).started

    def metadata_packets(self) -> int:
        """How many packets the nodes have sent to cloud metadata addresses. None got there."""
        return self.hub.counted_packets("metadata")

    def _make_folder(self) -> None:
        if not self._state.exists():
            for name in descriptions.NAMES:
                if (path := self.folder / name).exists():
                    raise InputError(f"The lab would overwrite {path}. Give it another --dir.")
        try:
            if not self.folder.is_dir():
                self.folder.mkdir(parents=True)
                (self.folder / ".gitignore").write_text("*\n")
                host.chown_to_sudo_user(self.folder)
            # Private, because the disks in it hold programs that their users made setuid.
            self._state.mkdir(mode=0o700, exist_ok=True)
            # Neither git nor a sweep that ships a folder around the lab should take its disks.
            (self._state / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(f"Cannot make the folder {self.folder}: {error.strerror}.") from None

    def _start(self, options: LabOptions, images: dict[System, str]) -> None:
        layout = self.hub.start(options)
        workers = enumerate(layout.nodes[1:], start=1)
        others = {node.name: images[options.system_of_node(index)] for index, node in workers}
        saved = _SavedLab(layout, images[options.system], others)
        (self._state / "lab.json").write_bytes(msgspec.json.encode(saved))
        if options.shared:
            (self._state / "shared").mkdir()
            (self._state / "shared").chmod(0o1777)
        public_key = key_pair(self.key).with_suffix(".pub")
        settings = package_settings()
        for each in layout.machines:
            disk = self._state / each.name / "disk"
            write_disk(disk, each, layout, public_key.read_text(), settings)
        self._boot(layout.machines)
        for name, text in descriptions.describe(layout, self.folder).items():
            (self.folder / name).write_text(text)
        for node_list in (self.inventory, self.manifest):  # These are new machines.
            SshConfig(node_list).forget_host_keys()
        for name in (*descriptions.NAMES, self.key.name, public_key.name):
            host.chown_to_sudo_user(self.folder / name)

    def _boot(self, machines: list[LabMachine]) -> None:
        record = self._record()

        def boot(each: LabMachine) -> None:
            folder = self._state / each.name
            _cut_power(folder, self.hub)  # One that crashed may have left its cables.
            image = Path(record.other_images.get(each.name, record.image))
            _switch_on(each, folder, image, self.hub, record.layout)

        with ThreadPoolExecutor() as pool:
            list(pool.map(boot, machines))

    def _clear(self) -> None:
        folders = [path for path in self._state.iterdir() if path.is_dir()]
        for folder in folders:
            _cut_power(folder, self.hub)
        self.hub.stop()
        for name in descriptions.NAMES:
            (self.folder / name).unlink(missing_ok=True)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda path: host.run("delete a disk", "rm", "-rf", path), folders))

    def _select(self, name: str | None) -> list[LabMachine]:
        host.require_root()
        machines = self.layout.machines
        if chosen := [each for each in machines if name in (None, each.name)]:
            return chosen
        names = ", ".join(each.name for each in machines)
        raise InputError(f'The lab in {self.folder} has no node "{name}". It has {names}.')

    def _record(self) -> _SavedLab:
        if not self.hub.pid:
            raise InputError(f"No lab is running in {self.folder}. Run `rayrig lab start` first.")
        return msgspec.json.decode((self._state / "lab.json").read_bytes(), type=_SavedLab)

    def _lock(self) -> BaseFileLock:
        return FileLock(self._state / "lock")


def _switch_on(machine: LabMachine, folder: Path, image: Path, hub: Hub, layout: LabLayout) -> None:
    on_node, on_hub = ["link set lo up"], []
    for device, bridge, address in (
        ("eth0", "control", machine.control),
        ("eth1", "lan", machine.lan),
    ):
        if address is None:
            continue
        port = f"{machine.name}-{bridge}"
        on_node += [
            (
                f"link add {device} address {hardware_address(address)} mtu {MTU} type veth"
                f" peer name {port} mtu {MTU} netns {hub.namespace}"
            ),
            f"address add {address} dev {device}",
            f"link set {device} up",
        ]
        on_hub.append(f"link set {port} master {bridge} up")
    on_node.append(f"route add default via {layout.hub.control.ip}")
    if machine.control6 and layout.hub.control6:
        on_node += [
            f"address add {machine.control6} dev eth0 nodad",
            f"route add {layout.network6} via {layout.hub.control6.ip}",
        ]
    (folder / "node.ip").write_text("\n".join(on_node))
    (folder / "hub.ip").write_text("\n".join(on_hub))
    Daemon(folder, machine.name).start(
        ["sh", BOOT_SCRIPT, machine.name, image, hub.namespace], namespaces=NAMESPACES
    )


def _cut_power(folder: Path, hub: Hub) -> None:
    # Cables first: a dying process closes its connections, which a power cut never tells a peer.
    hub.unplug(f"{folder.name}-control", f"{folder.name}-lan")
    Daemon(folder, folder.name).kill()
