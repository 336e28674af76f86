"""Debian's Keystone, Nova, Placement, Neutron and Glance, as tests/install-openstack unpacks them.

They run in a network namespace with only loopback, which the test enters too. Nova has its fake
virt driver, so its servers are scheduled and get ports, but nothing boots.
"""

import ctypes
import json
import os
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import platformdirs
import pytest
from cryptography.fernet import Fernet

from tests.clouds.keystone import DOMAIN, PASSWORD
from tests.clouds.openstack import FLAVORS, IMAGES, Account

PREFIX = platformdirs.user_cache_path("rayrig-tests") / "openstack"
_HERE = Path(__file__).parent
_TYPES = {"nova": "compute", "neutron": "network", "glance": "image"}
_NAMESPACE = Path("/proc/thread-self/ns/net")
_CLONE_NEWNET = 0x40000000


class RealOpenStack(Account):
    def __init__(self, folder, urls, namespace):
        self._databases, self._namespace = folder, namespace
        self.auth_url = f"{urls['keystone']}/v3"
        self._register(self.connect("admin", "admin", "Default").identity, urls)
        self.admin, self._user = self.connect("admin", "admin", "Default"), self.connect()
        self._stock()

    @contextmanager
    def entered(self, monkeypatch, folder):
        """For one test, which leaves the project empty."""
        self.folder = folder
        self.source_rc_file(monkeypatch)
        with _returning():
            _libc("setns", self._namespace.fileno())
            try:
                yield self
            finally:
                self._empty()

    def resources(self):
        compute, network = self._user.compute, self._user.network
        groups = (group for group in network.security_groups() if group.name != "default")
        made = (*compute.servers(), *compute.keypairs(), *groups, *network.ips())
        return sorted(each.id for each in made)

    def application_credential(self):
        user = self._user.current_user_id
        return self._user.identity.create_application_credential(user, "ray", secret=PASSWORD).id

    def add_key_pair_with_dot(self, pair):
        compute = self._user.compute
        compute.post("/os-keypairs", json={"keypair": pair}, microversion="2.92", raise_exc=True)

    def scheduler_hints(self, server):
        """As Nova keeps them for its scheduler. Its API shows them only from version 2.100."""
        with closing(sqlite3.connect(self._databases / "nova_api.db")) as database:
            query = "SELECT spec FROM request_specs WHERE instance_uuid = ?"
            (request,) = database.execute(query, [server.id]).fetchone()
        return json.loads(request)["nova_object.data"]["scheduler_hints"]

    def _empty(self):
        compute, network = self._user.compute, self._user.network
        for server in list(compute.servers()):
            compute.delete_server(server)
            compute.wait_for_delete(server, interval=0.2)
        for pair in list(compute.keypairs()):
            compute.delete_keypair(pair)
        for each in (*network.ips(), *network.security_groups()):
            if each.name != "default":
                each.delete(network)

    def _register(self, identity, urls):
        for name, kind in _TYPES.items():
            service = identity.create_service(name=f"{DOMAIN}-{name}", type=kind)
            url = urls[name] + ("/v2.1" if name == "nova" else "")
            identity.create_endpoint(
                service_id=service.id, interface="public", region_id="RegionOne", url=url
            )
        domain = identity.create_domain(name=DOMAIN).id
        self.project = identity.create_project(name="ml", domain_id=domain).id
        user = identity.create_user(name="ada", password=PASSWORD, domain_id=domain)
        identity.assign_project_role_to_user(self.project, user, identity.find_role("member"))

    def _stock(self):
        network = self.admin.network
        for name in IMAGES:
            formats = {"disk_format": "raw", "container_format": "bare"}
            self.admin.image.create_image(name, data=b"disk", visibility="public", **formats)
        public = network.create_network(name="public", is_router_external=True)
        network.create_subnet(network_id=public.id, cidr="203.0.113.0/24", ip_version=4)
        network = self._user.network
        private = network.create_network(name="private")
        subnet = network.create_subnet(network_id=private.id, cidr="10.0.0.0/24", ip_version=4)
        router = network.create_router(external_gateway_info={"network_id": public.id})
        network.add_interface_to_router(router, subnet=subnet.id)
        for name, disk in FLAVORS.items():
            self.admin.compute.create_flavor(name=name, disk=disk, ram=512, vcpus=1)


@contextmanager
def running_real_openstack(folder):
    if os.geteuid() != 0 or not (PREFIX / "unpacked").exists():
        pytest.skip("A real OpenStack needs root, and tests/install-openstack")
    (folder / "keys").mkdir(mode=0o700)
    (folder / "keys/0").write_bytes(Fernet.generate_key())
    with ExitStack() as stack:
        with _returning():
            _libc("unshare")
            namespace = stack.enter_context(_NAMESPACE.open())
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            cloud = RealOpenStack(folder, _start_all(folder, stack), namespace)
        yield cloud


def _start_all(folder, stack):
    """A request waits in its socket until the service is ready, and fails if that has ended."""
    names = ("keystone", "placement", *_TYPES)
    sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    urls = {name: f"http://127.0.0.1:{each.getsockname()[1]}" for name, each in sockets.items()}
    for name, listening in sockets.items():
        with listening:
            stack.callback(stack.enter_context(_start(name, folder, urls, listening.fileno())).kill)
    return urls


def _start(service, folder, urls, descriptor):
    account = (
        f"auth_type = v3password\nauth_url = {urls['keystone']}/v3\npassword = {PASSWORD}\n"
        "username = admin\nproject_name = admin\n"
        "user_domain_id = default\nproject_domain_id = default"
    )
    values = {"service": service, "folder": folder, "prefix": PREFIX, "account": account}
    with closing(sqlite3.connect(folder / f"{service}.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")  # The services write while they read.
    settings = folder / f"{service}.conf"
    settings.write_text((_HERE / "openstack.conf").read_text().format(**values, **urls))
    variables = {
        "HOME": folder,
        "PATH": os.defpath,
        "PYTHONPATH": PREFIX / "usr/lib/python3/dist-packages",
        "LD_LIBRARY_PATH": ":".join(map(str, PREFIX.glob("usr/lib/*-linux-gnu"))),
        "OS_PLACEMENT_CONFIG_DIR": folder,
        "KEYSTONE_URL": f"{urls['keystone']}/v3",
        "ADMIN_PASSWORD": PASSWORD,
    }
    command = ["/usr/bin/python3", _HERE / "service.py", service, settings, str(descriptor)]
    with (folder / f"{service}.log").open("w") as log:
        return subprocess.Popen(
            command, env=variables, pass_fds=[descriptor], stdout=log, stderr=log
        )


@contextmanager
def _returning():
    """To the network namespace that this thread is in now."""
    with _NAMESPACE.open() as before:
        try:
            yield
        finally:
            _libc("setns", before.fileno())


def _libc(function, *arguments):
    """Python has `os.unshare` and `os.setns` only from 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), f"{function} failed")
