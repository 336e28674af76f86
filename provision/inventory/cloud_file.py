"""A cloud file: which machines to rent, and how many."""

import re
from difflib import get_close_matches
from ipaddress import IPv4Network
from typing import Any

from provision.cloud.spec import HEAD, CloudSpec
from provision.inventory.endpoint import checked_user
from provision.inventory.kinds import SLURM_FORM
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.node import Login
from rayrig_common.yaml_files import YamlFile

MOST_MACHINES = 1000
_COMMON = ("provider", "name", "count", "min", "max", "idle_seconds", "boot_seconds", "vars")
_MACHINE = ("region", "image", "size", "disk", "user", "network", "ssh_from")
# Each provider's further keys, and those of them that it cannot do without.
_PROVIDERS = {
    "ec2": ((*_MACHINE, "spot"), ("region", "image", "size")),
    "openstack": ((*_MACHINE, "public_network", "reservation"), ("image", "size")),
    "lab": (("lab",), ("lab",)),
}
_ALIASES = {"aws": "ec2", "instance_type": "size", "flavor": "size", "ami": "image"}
_ALIASES |= {"subnet": "network", "nodes": "count", "min_workers": "min", "max_workers": "max"}
_ALIASES |= dict.fromkeys(("lease", "hint", "scheduler_hints"), "reservation")
_LEAST = {"count": 1, "min": 0, "max": 0, "disk": 1, "idle_seconds": 0, "boot_seconds": 1}
_UNITS = {"disk": "GB", "idle_seconds": "seconds", "boot_seconds": "seconds"}


def read_cloud_file(file: YamlFile) -> Listing:
    """Lists the most nodes that the file allows. Their hosts are placeholders until they run."""
    document, path = file.data, file.path
    provider = document["provider"].lower()
    if provider not in _PROVIDERS:
        fix = SLURM_FORM if provider == "slurm" else _hint(provider, list(_PROVIDERS))
        raise file.error(f'provider is "{provider}". {fix}', "provider")
    own, needed = _PROVIDERS[provider]
    values: dict[str, Any] = {}
    for key, value in document.items():
        try:
            if str(key).startswith(("rayrig_", "ansible_")):
                raise ValueError("is a setting of the nodes. Indent it below `vars:`.")
            if key not in (*_COMMON, *own):
                raise ValueError(f"means nothing for {provider}. {_hint(key, [*_COMMON, *own])}")
            if value is not None:
                values[key] = _checked(key, value)
        except ValueError as error:
            raise file.error(f"{key} {error}", key) from None
    if missing := [key for key in needed if key not in values]:
        raise ListError(f"{provider} needs {' and '.join(missing)}. Add `{missing[0]}: ...`.")

    variables = values.pop("vars", {})
    least, most = _workers(*(values.pop(key, None) for key in ("count", "min", "max")))
    spec = CloudSpec(**values | {"provider": provider}, path=path, least=least, most=most)
    entries = [
        ListedNode(
            name,
            Login(f"{name}.invalid", user=spec.user),
            groups=("head" if name == HEAD else "workers",),
            group_variables=variables,
        )
        for name in spec.names
    ]
    scaling = f" that scales from {least} to {most} workers" if least < most else ""
    return Listing(f"cloud file for {provider}{scaling}", entries, cloud=spec)


def _checked(key: str, value: object) -> object:
    text = str(value).strip()
    if key in _LEAST:
        if not text.isdecimal() or int(text) < _LEAST[key]:
            unit = f", in {_UNITS[key]} and without the unit" if key in _UNITS else ""
            raise ValueError(f'is "{text}". Write a whole number of {_LEAST[key]} or more{unit}.')
        return int(text)
    if key in ("spot", "vars"):
        if not isinstance(value, bool if key == "spot" else dict):
            raise ValueError("must be true or false." if key == "spot" else "must be a mapping.")
        return value
    if not (isinstance(value, str | int | float) and text and text.isprintable()):
        raise ValueError("must be one word or name.")
    if key == "name" and not re.fullmatch("[A-Za-z0-9][A-Za-z0-9-]{0,39}", text):
        raise ValueError(f'is "{text}". Use up to 40 letters, digits and dashes.')
    if key == "reservation" and not re.fullmatch("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        raise ValueError(
            f'is "{text}". Write the id that `openstack reservation lease show` gives under '
            "`reservations`."
        )
    if key == "ssh_from":
        try:
            return str(IPv4Network(text, strict=False))
        except ValueError:
            raise ValueError(f'is "{text}". Write an IPv4 range such as 192.0.2.0/24.') from None
    return checked_user(text) if key == "user" else text


def _workers(count: int | None, least: int | None, most: int | None) -> tuple[int, int]:
    if count is not None:
        if (least, most) != (None, None):
            raise ListError("it has count, and also min or max. Keep one way of counting.")
        least = most = count - 1
    if most is None:
        raise ListError("it needs `count` machines, or `max` workers to scale up to. Add one.")
    if (least or 0) > most:
        raise ListError(f"min is {least}, which is more than max. Swap them.")
    if most >= MOST_MACHINES:
        raise ListError(f"it asks for {most + 1} machines, and {MOST_MACHINES} is the most.")
    return least or 0, most


def _hint(word: object, known: list[str]) -> str:
    closest = get_close_matches(_ALIASES.get(str(word), str(word).lower()), known, n=1, cutoff=0.7)
    return f"Did you mean {closest[0]}?" if closest else f"Choose among {', '.join(known)}."
