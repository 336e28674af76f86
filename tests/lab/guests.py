"""QEMU guests that take the place of lab nodes, for what needs a kernel and systemd of its own."""

import shutil
import subprocess
from contextlib import contextmanager

from provision.lab.layout import MTU, hardware_address
from tests.lab.nodes import ssh, wait_until

PACKAGES = "systemd-sysv udev linux-image-cloud-amd64"
# While the node still shares this machine's kernel, installing udev must not start it.
START_NOTHING = "sudo tee /usr/sbin/policy-rc.d && sudo chmod +x /usr/sbin/policy-rc.d"
NETWORK = "[Match]\nName=eth0\n[Network]\nAddress={address}\nGateway={gateway}\n"
# Not KVM, which inside some virtual machines opens but boots no stock kernel.
# The processor has no AVX, which is slow to emulate.
EMULATION = ("-accel", "tcg", "-smp", "2", "-cpu", "Nehalem", "-m", "4G")
# With random addresses, QEMU would translate Python and its libraries anew for each process.
KERNEL = "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off norandmaps"


class Guest:
    """A node's disk, address and host key, booted on a real kernel. The inventory stays valid."""

    def __init__(self, lab, machine, folder):
        self.lab, self.machine, self.folder = lab, machine, folder
        self.name = machine.name
        self._qemu = None

    def make_disk(self):
        network = NETWORK.format(
            address=self.machine.control, gateway=self.lab.layout.hub.control.ip
        )
        apt = "sudo DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends"
        ssh(self.lab, self.name, START_NOTHING, stdin="#!/bin/sh\nexit 101\n")
        ssh(self.lab, self.name, f"{apt} update && {apt} install {PACKAGES}")
        ssh(self.lab, self.name, "sudo tee /etc/systemd/network/lab.network", stdin=network)
        ssh(self.lab, self.name, "sudo systemctl enable systemd-networkd ssh")

        root = self.folder / "root"
        self.folder.mkdir()
        seen_from_here = f"/proc/{self.lab.first_process(self.name)}/root/."
        subprocess.run(["cp", "-a", "--one-file-system", seen_from_here, root], check=True)
        self.lab.kill(self.name)
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(next(root.glob(f"boot/{name}-*")), self.folder / name)
        subprocess.run(["mkfs.ext4", "-q", "-d", root, self.folder / "disk", "10G"], check=True)
        shutil.rmtree(root)

    def switch_on(self):
        plug = self.folder / "plug"
        plug.write_text(f'#!/bin/sh\nip link set "$1" mtu {MTU} master control up\n')
        plug.chmod(0o755)
        self._qemu = subprocess.Popen(
            [
                *("nsenter", f"--net={self.lab.hub.namespace}", "qemu-system-x86_64"),
                *EMULATION,
                *("-nodefaults", "-display", "none", "-serial", "file:console.log"),
                *("-kernel", "vmlinuz", "-initrd", "initrd.img", "-append", KERNEL),
                *("-drive", "file=disk,format=raw,if=virtio,cache=unsafe"),
                *("-netdev", "tap,id=lab,script=./plug,downscript=no"),
                *(
                    "-device",
                    f"virtio-net-pci,netdev=lab,mac={hardware_address(self.machine.control)}",
                ),
                *("-device", "virtio-rng-pci"),
            ],
            cwd=self.folder,
        )

    def cut_power(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def boot_id(self):
        """Names the current boot. Empty while the guest does not answer."""
        return ssh(self.lab, self.name, "cat /proc/sys/kernel/random/boot_id", status=None)

    def reboot(self):
        before = self.boot_id()
        # The condition keeps this from ever being run on a node that shares this machine's kernel.
        ssh(self.lab, self.name, "test -d /run/systemd/system && sudo reboot", status=None)
        wait_until(lambda: self.boot_id() not in ("", before), seconds=600, pause=3)


@contextmanager
def guest_in_place_of(lab, machine, folder):
    guest = Guest(lab, machine, folder / machine.name)
    try:
        guest.make_disk()
        guest.switch_on()
        wait_until(guest.boot_id, seconds=600, pause=3)
        yield guest
    finally:
        guest.cut_power()
        shutil.rmtree(guest.folder, ignore_errors=True)
