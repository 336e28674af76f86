"""Which hosts of a list are nodes, and which node is the head."""

from playbooks.controller.members import GATEWAY, HEAD, WORKER
from provision.inventory.listing import ListedNode, ListError
from provision.inventory.variables import NodeVariables

_YES = ("true", "yes", "on", "1")


def reason_to_leave_out(entry: ListedNode, variables: NodeVariables) -> str | None:
    if any(HEAD.fullmatch(group) or WORKER.fullmatch(group) for group in entry.groups):
        return None
    if variables.get("ansible_connection") == "local":
        return "it is this machine"
    if any(map(GATEWAY.fullmatch, (entry.name, *entry.groups))):
        return "it is a jump host. To make it a node too, put it in the group `workers`"
    return None


def choose_head(hosts: list[tuple[ListedNode, NodeVariables]]) -> ListedNode:
    """The one marked so, else one called "head", else the first."""
    marks = (
        [entry for entry, values in hosts if str(values.get("rayrig_head")).lower() in _YES]
        + [entry for entry, _ in hosts if "head" in entry.groups],
        [entry for entry, _ in hosts if any(map(HEAD.fullmatch, entry.groups))],
        [entry for entry, _ in hosts if HEAD.fullmatch(entry.name)][:1],
        [hosts[0][0]],
    )
    marked = next(filter(None, marks))
    names = list(dict.fromkeys(entry.name for entry in marked))
    if len(names) > 1:
        raise ListError(
            f"{', '.join(names[:-1])} and {names[-1]} are each marked as the head, and a cluster"
            " has one head. Make the others workers.",
            marked[1].line,
        )
    return marked[0]
