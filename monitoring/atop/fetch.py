"""Fetch a host's new atop samples into its store."""

import gzip
import json
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath

import msgspec

from monitoring.atop.parse import parse
from monitoring.clock import Span
from monitoring.host import Atop, Host, MonitorError
from monitoring.store import Store

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Excerpt:
    """New samples of one log, raw and as printed."""

    name: str
    offset: int
    header: bytes
    records: bytes
    text: str
    damaged: bool  # atop gave up before the last of the records.
    more: bool


@dataclass(frozen=True)
class _Reply:
    excerpts: list[Excerpt]
    problems: list[str]


def fetch_atop(host: Host, atop: Atop, store: Store, span: Span, *, sample_now: bool) -> None:
    """Append what the store lacks of the span, which is on the host's clock."""
    program = files(__package__).joinpath("excerpt.py").read_bytes()
    damaged: list[str] = []
    while True:
        request = {
            "atop": atop.program,
            "logs": atop.logs,
            "offsets": store.cursor.atop_offsets,
            "span": [span.since, math.inf if span.until is None else span.until],
            "sample_now": sample_now,
        }
        command = [*atop.python, "-IS", "-", json.dumps(request)]
        output = host.run(command, stdin=program, timeout=_TIMEOUT_SECONDS)
        reply = msgspec.json.decode(gzip.decompress(output), type=_Reply)
        for excerpt in reply.excerpts:
            if excerpt.records:
                store.append_raw(PurePath(excerpt.name).name, excerpt.header, excerpt.records)
            store_excerpt(store, excerpt)
            if excerpt.damaged:
                damaged.append(f"Part of {atop.logs}/{excerpt.name} is damaged, and was left out.")
        if not any(excerpt.more for excerpt in reply.excerpts):
            break
        sample_now = False
    if problems := reply.problems + damaged:
        raise MonitorError(" ".join(problems))


def store_excerpt(store: Store, excerpt: Excerpt) -> None:
    system, processes = parse(excerpt.text)
    store.append_rows("atop", system)
    store.append_rows("processes", processes)
    store.commit(atop_offsets={**store.cursor.atop_offsets, excerpt.name: excerpt.offset})
