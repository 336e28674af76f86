"""Tags and filters, as EC2 takes and gives them."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element


def tagging(tags: Mapping[str, str], *kinds: str) -> list[dict[str, object]]:
    """Tags that are set as a resource is made, so that none is ever without them."""
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    return [{"ResourceType": kind, "Tag": pairs} for kind in kinds]


def tags_of(item: Element) -> dict[str, str]:
    tags = item.findall("tagSet/item")
    return {tag.findtext("key", ""): tag.findtext("value", "") for tag in tags}


def matching(name: str, value: str) -> list[dict[str, object]]:
    return [{"Name": name, "Value": [value]}]
