"""YAML that is no node list, and what its writer must have meant."""

from collections.abc import Mapping
from typing import Any

ANSIBLE_KEYS = frozenset({"hosts", "children", "vars"})

SLURM_FORM = "A Slurm file starts with `slurm:`, and its settings are indented below it."
_CLOUD_FORM = "A cloud file has `provider: ec2` or `provider: openstack`, and no key is indented."
_RAY_FORM = "A running Ray's file starts with `ray:`, and its `address` is indented below it."
# The keys that give each kind away.
_SIGNS = {
    "This is a flow. Run it with `rayrig flow`.": {"steps"},
    _CLOUD_FORM: {"provider", "ec2", "aws", "openstack", "region", "image", "size"},
    SLURM_FORM: {"slurm", "partition", "account", "qos", "login", "cpus", "time"},
    _RAY_FORM: {"ray", "address", "token_file"},
}


def advice_for(document: Mapping[Any, Any]) -> str | None:
    """None for what may be an Ansible inventory, whose groups can have any name."""
    filled = {str(key).lower(): value for key, value in document.items() if value is not None}
    if any(isinstance(value, dict) and value.keys() & ANSIBLE_KEYS for value in filled.values()):
        return None
    return next((advice for advice, signs in _SIGNS.items() if signs & filled.keys()), None)
