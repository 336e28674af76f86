"""Say where a folder's traces came from, for the terminal and the reports."""

from collections import defaultdict
from pathlib import Path

from monitoring.tables import SOURCES, TableName, sources_of
from rayrig.formatting import listed, natural_order


def sources_in_words(folder: Path) -> str | None:
    """`Netdata and atop`, or `Netdata and atop on a and b; psutil on c`. None without traces."""
    nodes: dict[tuple[TableName, ...], list[str]] = defaultdict(list)
    for node in sorted(folder.glob("traces/*/"), key=lambda path: natural_order(path.name)):
        nodes[sources_of(node)].append(node.name)
    parts = [
        listed([SOURCES[each] for each in sources])
        + (f" on {listed(names)}" if len(nodes) > 1 else "")
        for sources, names in nodes.items()
        if sources
    ]
    return "; ".join(parts) or None


def sources_note(folder: Path) -> str | None:
    """For a report: the sources, and what the reader should know of them."""
    if (words := sources_in_words(folder)) is None:
        return None
    nodes = set(map(sources_of, folder.glob("traces/*/"))) - {()}
    sentences = [f"The traces are from {words}."]
    if any(sources[0] == "ray" for sources in nodes):
        sentences.append(
            "Ray takes a sample every five seconds, and averages disk and network over half a "
            "minute."
        )
    if not all("atop" in sources for sources in nodes):
        sentences.append("Without atop, there is no table of processes.")
    return " ".join(sentences)
