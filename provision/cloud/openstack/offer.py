"""The image, flavor and networks of a cloud file, looked up by name or id."""

from dataclasses import dataclass
from difflib import get_close_matches

from provision.cloud.openstack.api import OpenStackApi, Resource
from provision.cloud.provider import usual_user
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

_USERS = {"debian": "debian", "rocky": "rocky", "almalinux": "almalinux", "rhel": "cloud-user"}


@dataclass(frozen=True)
class OpenStackOffer:
    image: Resource
    flavor: Resource
    network: Resource
    public_network: Resource | None

    @property
    def user(self) -> str:
        name = str(self.image.name)
        if name.startswith("CC-"):  # Chameleon's.
            return "cc"
        return usual_user(name, _USERS)


def look_up(api: OpenStackApi, spec: CloudSpec) -> OpenStackOffer:
    """Raises InputError with all that is wrong."""
    problems: list[str] = []

    def choose(key: str, wanted: str | None, items: list[Resource]) -> Resource:
        found = [item for item in items if wanted in (None, item.id, item.name)]
        if len(found) == 1:
            return found[0]
        names = [str(item.name) for item in items]
        if wanted is None:
            problems.append(f"say which `{key}` to use. There are: {', '.join(names) or 'none'}.")
        elif found:
            ids = ", ".join(item.id for item in found)
            problems.append(f'the {key} "{wanted}" is ambiguous. Give one of the ids {ids}.')
        else:
            closest = ", ".join(get_close_matches(wanted, names, cutoff=0)) or "none"
            problems.append(f'OpenStack has no {key} "{wanted}". The closest are: {closest}.')
        return None

    networks = api.call("network.networks")
    external = [network for network in networks if network.is_router_external]
    usable = [each for each in networks if each.is_shared or not each.is_router_external]
    public = spec.public_network
    offer = OpenStackOffer(
        choose("image", spec.image, api.call("image.images")),
        choose("size", spec.size, api.call("compute.flavors")),
        choose("network", spec.network, usable),
        choose("public_network", public, external) if public else None,
    )
    if problems:
        raise InputError("\n".join(f"{spec.path}: {problem}" for problem in problems))
    return offer
