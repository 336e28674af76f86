"""A GENI manifest RSpec, as jFed, CloudLab and POWDER give it."""

import getpass
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException, ElementTree

from provision.inventory.endpoint import (
    checked_host,
    checked_port,
    checked_user,
    parse_endpoint,
)
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.rspec_topology import Lans, device_kind
from provision.node import Login

_RSPEC = re.compile(r"\s*<(?s:.*?)\brspec\b")


def rspecs_in(document: object) -> list[str]:
    """Those in a JSON document. CloudLab's portal gives one for each site."""
    if isinstance(document, str):
        return [document] if _RSPEC.match(document) else []
    # The first node is the head, which must not change with the order of the keys.
    items = [document[key] for key in sorted(document)] if isinstance(document, dict) else document
    return (
        [text for item in items for text in rspecs_in(item)] if isinstance(items, Iterable) else []
    )


def read_rspecs(texts: Sequence[str]) -> Listing:
    """The manifests of one experiment. Each may also name the other sites' nodes."""
    roots = [_parse(text) for text in texts]
    nodes = [node for root in roots for node in root.findall("{*}node")]
    machines = [node for node in nodes if node.find("{*}services/{*}login") is not None]
    if not machines:
        # By the logins and not by `type`, which says "request" on some manifests.
        kind = {"request": "a request RSpec", "advertisement": "an advertisement RSpec"}
        raise ListError(
            f"this is {kind.get(roots[0].get('type', ''), 'an RSpec')} with no logins. "
            "Start the experiment, wait until it is ready, and save its manifest."
        )
    with_login = {node.get("client_id") for node in machines}
    notices = [
        f"{node.get('client_id')} has no login, and is left out."
        for node in nodes
        if node.get("client_id") not in with_login
    ]
    lans = Lans([link for root in roots for link in root.findall("{*}link")], nodes)
    entries: list[ListedNode] = []
    for index, node in enumerate(machines):
        name = node.get("client_id") or f"node{index}"
        try:
            entry = _entry(name, node, lans.addresses_of(node))
        except ListError as error:
            raise ListError(f"node {name}: {error}") from None
        if len(roots) == 1 or (name, entry.login) not in ((e.name, e.login) for e in entries):
            entries.append(entry)
    expires = min(filter(None, map(_expiry, roots)), default=None)
    return Listing("manifest RSpec", entries, expires, tuple(notices), lans=lans.names)


def _parse(text: str) -> Element:
    # Blank lines before the declaration are illegal, and its encoding has been dealt with.
    body = re.sub(r"<\?xml\s.*?\?>", "", text, count=1, flags=re.DOTALL)
    try:
        root: Element = ElementTree.fromstring(body)
    except DefusedXmlException:
        raise ListError(
            "it declares XML entities, which are never expanded. Remove its DOCTYPE."
        ) from None
    except ElementTree.ParseError as error:
        message = f"invalid XML: {ErrorString(error.code)}. Save the whole manifest again."
        raise ListError(message, error.position[0]) from None
    if (tag := root.tag.rpartition("}")[2]) != "rspec":
        raise ListError(f"this XML is not an RSpec: it starts with <{tag}>. Save the manifest.")
    return root


def _entry(name: str, node: Element, lans: dict[str, str]) -> ListedNode:
    routes = [
        (parse_endpoint(proxy.attrib["proxy"]), proxy.get("for"))
        for proxy in node.findall(".//{*}proxy[@proxy]")
    ]
    logins = [_login(element) for element in node.findall("{*}services/{*}login")]
    # The gateway is often listed among the logins, and first.
    gateways = {_machine(gateway) for gateway, _ in routes}
    own = [login for login in logins if _machine(login) not in gateways]
    own = own or [parse_endpoint(target) for _, target in routes if target] or logins
    targets = {parse_endpoint(target).user: gateway for gateway, target in routes if target}

    users = list(dict.fromkeys(login.user for login in own if login.user))
    users = [user for user in users if user in targets] or users
    users = [user for user in users if user != "root"] or users
    users = [user for user in users if user == _local_user()] or users
    login = next(login for login in own if not users or login.user == users[0])
    jump = targets.get(login.user) or next((gateway for gateway, _ in routes), None)
    return ListedNode(
        name,
        replace(login, jump=jump),
        groups=tuple(group.attrib["name"] for group in node.findall(".//{*}ansible_group[@name]")),
        possible_users=tuple(users) if len(users) > 1 else (),
        lans=lans,
        no_node=f"it is a {kind}" if (kind := device_kind(node)) else None,
    )


def _login(element: Element) -> Login:
    user = element.get("username")
    return Login(
        host=checked_host(element.get("hostname", "")),
        port=checked_port(element.get("port")),
        user=checked_user(user) if user else None,
    )


def _machine(login: Login) -> tuple[str, int]:
    return login.host.lower(), login.port or 22


def _local_user() -> str | None:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return None


def _expiry(root: Element) -> datetime | None:
    try:
        moment = datetime.fromisoformat(root.get("expires", ""))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
