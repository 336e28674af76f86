"""A stand-in for Keystone, Nova, Neutron and Glance, written after their API references."""

import json
import uuid
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

import yaml
from werkzeug import Request, Response

from tests.clouds.accounts import use_dummy_account
from tests.clouds.serving import served

PAGE = 2
PASSWORD = "0123"
_SERVICES = {"compute": "nova", "network": "neutron", "image": "glance"}
_MADE = ("servers", "keypairs", "security_groups", "floatingips")


class OpenStack:
    def __init__(self, folder):
        self.folder = folder
        self.faults = defaultdict(list)  # By method and collection, as for the EC2 server.
        self.quota = 10
        self.has_hosts = True
        self.items = defaultdict(list)
        for name in ("Fedora 42", "Debian 12", "Ubuntu 24.04"):
            self._add("images", name=name)
        for name, disk in (("m1.tiny", 1), ("m1.large", 80), ("diskless", 0)):
            self._add("flavors", name=name, disk=disk)
        for name in ("public", "private"):
            self._add("networks", name=name, **{"router:external": name == "public"})

    def file(self, name="cloud.yml", /, **keys):
        usual = {"provider": "openstack", "image": "Ubuntu 24.04", "size": "m1.large"}
        (self.folder / name).write_text(yaml.safe_dump(usual | keys))
        return self.folder / name

    def resources(self):
        return [item for kind in _MADE for item in self.items[kind]]

    @Request.application
    def __call__(self, request):
        if request.path == "/identity/v3/auth/tokens":
            return self._log_in(request)
        assert request.headers["X-Auth-Token"] == "token"
        parts = [part for part in request.path.split("/")[2:] if part not in ("v2", "v2.0")]
        kind = parts[0].removeprefix("os-").replace("-", "_")
        if (faults := self.faults[request.method, kind]) and (fault := faults.pop(0)):
            return _error(*fault)
        if request.method == "GET":
            return self._list(kind, request)
        if request.method == "POST":
            return self._create(kind, request.json[kind[:-1]])
        found = [item for item in self.items[kind] if parts[1] in (item["id"], item.get("name"))]
        if not found:
            return _error(404, "It could not be found.")
        if request.method == "DELETE":
            return self._delete(kind, found[0])
        port = next(
            p for p in self.items["ports"] if p["id"] == request.json["floatingip"]["port_id"]
        )
        found[0].update(port_id=port["id"], fixed_ip_address=port["address"])
        return _answer({"floatingip": found[0]})

    def _log_in(self, request):
        identity = request.json["auth"]["identity"]
        user = identity.get("password", {}).get("user", {})
        if (
            identity.get("application_credential", {}).get("secret", user.get("password"))
            != PASSWORD
        ):
            return _error(401, "The request you have made requires authentication.")
        place = {"interface": "public", "region": "RegionOne", "region_id": "RegionOne"}
        catalog = [
            {"type": kind, "name": name, "endpoints": [place | {"url": request.host_url + kind}]}
            for kind, name in _SERVICES.items()
        ]
        token = {"expires_at": "2999-01-01T00:00:00.000000Z", "catalog": catalog}
        return _answer({"token": token}, 201, {"X-Subject-Token": "token"})

    def _list(self, kind, request):
        items = self.items[kind]
        if kind == "keypairs":
            return _answer({kind: [{"keypair": item} for item in items]})
        if kind == "ports":
            items = [item for item in items if item["device_id"] == request.args["device_id"]]
        for group in self.items["security_groups"]:
            rules = self.items["security_group_rules"]
            group["security_group_rules"] = [
                rule for rule in rules if rule["security_group_id"] == group["id"]
            ]
        ids = [item["id"] for item in items]
        start = ids.index(request.args["marker"]) + 1 if "marker" in request.args else 0
        page = {kind: items[start : start + PAGE]}
        if start + PAGE < len(items):
            link = f"{request.base_url}?marker={ids[start + PAGE - 1]}"
            links = {f"{kind}_links": [{"rel": "next", "href": link}]}
            page |= {"next": link} if kind == "images" else links
        return _answer(page)

    def _create(self, kind, fields):
        if kind == "servers" and len(self.items[kind]) >= self.quota:
            return _error(403, "Quota exceeded for instances: Requested 1, but already used all.")
        item = self._add(kind, **fields)
        if kind == "servers":
            address = f"127.0.1.{len(self.items['ports']) + 1}"
            self._add("ports", device_id=item["id"], address=address)
            fixed = {"addr": address, "version": 4, "OS-EXT-IPS:type": "fixed"}
            item.update(created=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", status="ACTIVE")
            item.update(addresses={"private": [fixed]})
            if not self.has_hosts:
                item.update(status="ERROR", addresses={}, fault={"message": "No valid host."})
        if kind == "floatingips":
            item.update(floating_ip_address="127.0.2.1", port_id=None, fixed_ip_address=None)
        if kind == "security_groups":
            item.update(security_group_rules=[])
        return _answer({kind[:-1]: item}, 201)

    def _delete(self, kind, item):
        used = (group for server in self.items["servers"] for group in server["security_groups"])
        if {"name": item["id"]} in used:
            return _error(409, "Security Group in use.")
        self.items[kind].remove(item)
        return Response(status=204)

    def _add(self, kind, **fields):
        self.items[kind].append({"id": str(uuid.uuid4()), **fields})
        return self.items[kind][-1]


@contextmanager
def running_openstack(monkeypatch, folder):
    cloud = OpenStack(folder)
    with served(cloud) as address:
        use_dummy_account(monkeypatch, folder, address)
        monkeypatch.setenv("OS_AUTH_URL", f"{address}/identity/v3")
        for name, value in {"USERNAME": "ada", "PASSWORD": PASSWORD, "PROJECT_NAME": "ml"}.items():
            monkeypatch.setenv(f"OS_{name}", value)
        yield cloud


def _answer(body, status=200, headers=None):
    return Response(json.dumps(body), status, headers, content_type="application/json")


def _error(status, message):
    return _answer({"error": {"code": status, "message": message}}, status, {"Retry-After": "1"})
