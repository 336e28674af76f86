"""A stand-in for Keystone, Nova, Neutron and Glance.

tests/provision/cloud/test_stand_in.py holds it to what Debian's real services refuse.
"""

import json
import re
import uuid
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

import openstack
import yaml
from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, Conflict, Forbidden, HTTPException, NotFound

from tests.clouds import keystone
from tests.clouds.accounts import use_dummy_account
from tests.clouds.keystone import DOMAIN, PASSWORD, PROJECT_ID, REGIONS
from tests.clouds.serving import served

PAGE = 2
IMAGES = ("CC-Ubuntu24.04", "Debian 12", "Ubuntu 24.04")
FLAVORS = {"baremetal": 20, "m1.large": 80, "diskless": 0}  # With their disks, in GB.
_MADE = ("servers", "keypairs", "security_groups", "floatingips")
_VERSIONS = {"identity": "v3", "compute": "v2.1", "network": "v2.0", "image": "v2"}
_FIELDS = {  # Of those that the real services take, the ones that rayrig has a use for.
    "servers": "name metadata flavorRef imageRef key_name networks security_groups "
    "block_device_mapping_v2",
    "keypairs": "name public_key",
    "security_groups": "name description project_id",
    "security_group_rules": "security_group_id direction protocol port_range_min port_range_max "
    "remote_ip_prefix remote_group_id",
    "floatingips": "floating_network_id description project_id",
}


class Account:
    """What the stand-in and the real OpenStack share.

    The user, ada, is a plain member of the project ml. Neither is in the default domain.
    """

    folder = auth_url = project = None

    def file(self, name="cloud.yml", /, **keys):
        usual = {"provider": "openstack", "image": "Ubuntu 24.04", "size": "m1.large"}
        (self.folder / name).write_text(yaml.safe_dump(usual | keys))
        return self.folder / name

    def connect(self, user="ada", project="ml", domain=DOMAIN):
        auth = {"username": user, "password": PASSWORD, "project_name": project}
        auth |= {"auth_url": self.auth_url, "domain_name": domain}
        return openstack.connect(auth=auth, load_yaml_config=False, load_envvars=False)

    def source_rc_file(self, monkeypatch):
        use_dummy_account(monkeypatch, self.folder, self.auth_url)
        variables = {"AUTH_URL": self.auth_url, "PROJECT_ID": self.project, "PASSWORD": PASSWORD}
        for name, value in (variables | {"USERNAME": "ada", "USER_DOMAIN_NAME": DOMAIN}).items():
            monkeypatch.setenv(f"OS_{name}", value)


class OpenStack(Account):
    project = PROJECT_ID

    def __init__(self, folder):
        self.folder = folder
        self.faults = defaultdict(list)  # By service, or by method and collection.
        self.quota = 10
        self.has_hosts = True
        self.regions_asked = set()
        self.items = defaultdict(list)
        for name in IMAGES:
            self._add("images", name=name)
        for name, disk in FLAVORS.items():
            self._add("flavors", name=name, disk=disk)
        for name in ("public", "private"):
            self._add("networks", name=name, **{"router:external": name == "public"})

    def resources(self):
        return [item for kind in _MADE for item in self.items[kind]]

    def application_credential(self):
        return "a1b2"

    def add_key_pair_with_dot(self, pair):
        self._add("keypairs", id=pair["name"], **pair)

    def scheduler_hints(self, server):
        return next(each["hints"] for each in self.items["servers"] if each["id"] == server.id)

    @Request.application
    def __call__(self, request):
        try:
            return self._route(request, *request.path.strip("/").split("/"))
        except HTTPException as error:
            return _error(error.code, error.description)

    def _route(self, request, region, service, _version=None, collection=None, *rest):
        if (faults := self.faults[service]) and (fault := faults.pop(0)):
            return _error(*fault)
        if collection is None:
            return _versions(f"{request.host_url}{region}/{service}", service)
        if service == "identity":
            return _log_in(request, collection)
        assert request.headers["X-Auth-Token"] == "token"
        self.regions_asked.add(REGIONS[int(region)])
        kind = collection.removeprefix("os-").replace("-", "_")
        if (faults := self.faults[request.method, kind]) and (fault := faults.pop(0)):
            return _error(*fault)
        if request.method == "GET" and rest in ((), ("detail",)):
            return self._list(kind, request)
        if request.method == "POST":
            return self._create(kind, request.json)
        item = self._find(kind, rest[0], NotFound)
        if request.method == "GET":  # As in Nova, a listing may lack the reason for an error.
            return _answer({"server": item | {"fault": {"message": "No valid host was found. "}}})
        if request.method == "DELETE":
            return self._delete(kind, item)
        port = self._find("ports", request.json["floatingip"]["port_id"], NotFound)
        item.update(port_id=port["id"], fixed_ip_address=port["address"])
        return _answer({"floatingip": item})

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

    def _create(self, kind, body):
        fields, hints = body.pop(kind[:-1]), body.pop("OS-SCH-HNT:scheduler_hints", {})
        if unknown := {*body, *fields} - set(_FIELDS[kind].split()):
            raise BadRequest(f"Additional properties are not allowed: {unknown}.")
        if kind == "keypairs":
            self._check_key_pair(fields["name"])
            fields["id"] = fields["name"]
        if kind == "servers":
            self._check_server(fields)
        item = self._add(kind, **fields)
        if kind == "servers":
            self._boot(item, hints)
        if kind == "floatingips":
            item.update(floating_ip_address="127.0.2.1", port_id=None, fixed_ip_address=None)
        if kind == "security_groups":
            item.update(security_group_rules=[])
        return _answer({kind[:-1]: item}, 201)

    def _check_key_pair(self, name):
        if not re.fullmatch("[A-Za-z0-9_ -]{1,255}", name):
            raise BadRequest("Keypair name contains unsafe characters.")
        if any(pair["name"] == name for pair in self.items["keypairs"]):
            raise Conflict("The key pair already exists.")

    def _check_server(self, fields):
        flavor = self._find("flavors", fields["flavorRef"], BadRequest)
        self._find("keypairs", fields["key_name"], BadRequest)
        self._find("networks", fields["networks"][0]["uuid"], BadRequest)
        for group in fields.setdefault("security_groups", []):
            self._find("security_groups", group["name"], BadRequest)
        for key, value in fields.setdefault("metadata", {}).items():
            if not (re.fullmatch("[A-Za-z0-9_:. -]{1,255}", key) and isinstance(value, str)):
                raise BadRequest("Invalid input for field metadata.")
        if "block_device_mapping_v2" not in fields:
            self._find("images", fields.get("imageRef"), BadRequest)
            if not flavor["disk"]:
                raise Forbidden("Only volume-backed servers are allowed for this flavor.")
        if len(self.items["servers"]) >= self.quota:
            raise Forbidden("Quota exceeded for instances: Requested 1, but already used all.")

    def _boot(self, server, hints):
        address = f"127.0.1.{len(self.items['ports']) + 1}"
        self._add("ports", device_id=server["id"], address=address)
        fixed = {"addr": address, "version": 4, "OS-EXT-IPS:type": "fixed"}
        server.update(created=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", status="ACTIVE")
        server.update(addresses={"private": [fixed]}, hints={k: [v] for k, v in hints.items()})
        if not self.has_hosts:
            server.update(status="ERROR", addresses={})

    def _delete(self, kind, item):
        used = (group for server in self.items["servers"] for group in server["security_groups"])
        if {"name": item["id"]} in used:
            raise Conflict("Security Group in use.")
        self.items[kind].remove(item)
        return Response(status=204)

    def _find(self, kind, wanted, refusal):
        for item in self.items[kind]:
            if item["id"] == wanted:
                return item
        raise refusal(f"{wanted} could not be found.")

    def _add(self, kind, **fields):
        self.items[kind].append({"id": str(uuid.uuid4()), **fields})
        return self.items[kind][-1]


@contextmanager
def running_openstack(monkeypatch, folder):
    cloud = OpenStack(folder)
    with served(cloud) as address:
        cloud.auth_url = f"{address}/0/identity/v3"
        cloud.source_rc_file(monkeypatch)
        yield cloud


def _log_in(request, collection):
    if collection == "auth":
        body = keystone.log_in(request.json["auth"], request.host_url)
    elif collection == "OS-FEDERATION" and request.headers["Authorization"] == f"Bearer {PASSWORD}":
        body = keystone.token()
    else:
        return _error(401, "The request you have made requires authentication.")
    return _answer(body, 201, {"X-Subject-Token": "token"})


def _versions(root, service):
    links = [{"rel": "self", "href": f"{root}/{_VERSIONS[service]}"}]
    version = {"id": _VERSIONS[service], "status": "CURRENT", "links": links}
    microversions = {"min_version": "2.1", "version": "2.90"} if service == "compute" else {}
    return _answer({"versions": [version | microversions]})


def _answer(body, status=200, headers=None):
    return Response(json.dumps(body), status, headers, content_type="application/json")


def _error(status, message):
    return _answer({"error": {"code": status, "message": message}}, status, {"Retry-After": "1"})
