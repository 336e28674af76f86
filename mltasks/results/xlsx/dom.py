"""Editing a package's small parts. minidom keeps the namespace prefixes, which Excel relies on."""

import io
from xml.dom.minidom import Document, Element

from defusedxml import minidom


def parse(xml: bytes) -> Element:
    root = minidom.parse(io.BytesIO(xml)).documentElement
    assert root is not None
    return root


def serialised(root: Element) -> bytes:
    return _document(root).toxml(encoding="UTF-8")


def children(parent: Element, name: str) -> list[Element]:
    elements = (node for node in parent.childNodes if isinstance(node, Element))
    return [element for element in elements if element.localName == name]


def append(parent: Element, tag: str, /, **attributes: object) -> Element:
    """Add a child in its parent's namespace."""
    name = f"{parent.prefix}:{tag}" if parent.prefix else tag
    child = _document(parent).createElementNS(parent.namespaceURI, name)
    for attribute, value in attributes.items():
        child.setAttribute(attribute, str(value))
    parent.appendChild(child)
    return child


def _document(element: Element) -> Document:
    assert element.ownerDocument is not None
    return element.ownerDocument
