"""Extract the new samples from a machine's atop logs, and print them with that machine's atop.

Only the version of atop that wrote a log can read it, so this file runs where the logs are. It is
piped to that machine's Python, and so may import the standard library only.
"""

import base64
import contextlib
import gzip
import json
import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

_LABELS = "CPU,CPL,MEM,SWP,PAG,DSK,NET,PRC,PRM,PRD"
_THREAD = re.compile(rb"(?:PRC .*?\) (?:\S+ ){11}|PRM .*?\) (?:\S+ ){14}|PRD .*?\) (?:\S+ ){10})n")
_BATCH_BYTES = 8 * 2**20

# From atop's rawlog.h. A log is a header, then for each sample a record and its compressed blocks.
_MAGIC = 0xFEEDBEEF
_HEADER = struct.Struct("<IBB4xHH")  # Magic, minor and major version, header and record lengths.
_HOST_NAME = slice(101, 166)
_RECORD = struct.Struct("<q8xIII")  # Time, two blocks' lengths, interval.
_CGROUP_BLOCKS = struct.Struct("<72xI8xI")  # Two more blocks' lengths, from version 2.11.


class LogError(Exception):
    """A log cannot be read. The message says why."""


@dataclass(frozen=True)
class Header:
    content: bytes
    host: str
    version: tuple[int, int]
    record_length: int


@dataclass(frozen=True)
class Sample:
    began: int
    time: int
    offset: int
    length: int


def read_header(log: BinaryIO) -> Header:
    magic, minor, major, length, record_length = _HEADER.unpack(
        log.read(_HEADER.size).ljust(_HEADER.size, b"\0")
    )
    if magic != _MAGIC or record_length < _CGROUP_BLOCKS.size - 8:
        raise LogError("it is not a raw atop log, which `atop -w FILE` writes")
    log.seek(0)
    content = log.read(length)
    host = content[_HOST_NAME].partition(b"\0")[0].decode(errors="replace")
    return Header(content, host, (major & 0x7F, minor), record_length)


def samples(log: BinaryIO, header: Header, offset: int) -> Iterator[Sample]:
    """The whole samples from `offset` on. A last one may be half written, or cut by a power cut."""
    size = os.fstat(log.fileno()).st_size
    while offset + header.record_length <= size:
        record = os.pread(log.fileno(), header.record_length, offset)
        when, system, processes, interval = _RECORD.unpack_from(record)
        length = header.record_length + system + processes
        if header.version >= (2, 11):
            length += sum(_CGROUP_BLOCKS.unpack_from(record))
        if not system or offset + length > size:
            return
        yield Sample(when - interval, when, offset, length)
        offset += length


def printed(atop: str, header: Header, records: bytes) -> str:
    """The samples in atop's parseable form, less the many lines about single threads."""
    with tempfile.TemporaryDirectory() as scratch:
        log, converted = Path(scratch, "log"), Path(scratch, "converted")
        log.write_bytes(header.content + records)
        with contextlib.suppress(LogError):
            return _print(atop, log)
        # atopconvert upgrades a log that an older atop wrote.
        with contextlib.suppress(LogError, FileNotFoundError):
            converter = Path(atop).resolve().with_name("atopconvert")
            subprocess.run([converter, log, converted], capture_output=True, check=False)
            return _print(atop, converted)
    version = "{}.{}".format(*header.version)
    raise LogError(f"it is damaged, or needs atop {version}, which wrote it, to be read")


def _print(atop: str, log: Path) -> str:
    command = [atop, "-r", str(log), "-P", _LABELS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        text = b"".join(line for line in process.stdout or () if not _THREAD.match(line))
    if b"SEP\n" not in text:
        raise LogError
    return text.decode(errors="replace")


def excerpt(atop: str, path: Path, offset: int, since: float, until: float) -> dict[str, Any]:
    """One batch of a log's samples that overlap the span, and the offset to go on from."""
    records, count = bytearray(), 0
    with path.open("rb") as log:
        header = read_header(log)
        for sample in samples(log, header, offset or len(header.content)):
            if sample.began >= until or len(records) >= _BATCH_BYTES:
                break
            if sample.time > since:
                records += os.pread(log.fileno(), sample.length, sample.offset)
                count += 1
            offset = sample.offset + sample.length
    text = printed(atop, header, bytes(records)) if records else ""
    return {
        "name": path.name,
        "offset": offset,
        "header": base64.b64encode(header.content).decode(),
        "records": base64.b64encode(records).decode(),
        "text": text,
        "damaged": text.count("\nSEP\n") < count,
        "more": len(records) >= _BATCH_BYTES,
    }


def sample_now(log: Path) -> None:
    """Have the atop that writes this log take a sample at once, if we may signal it."""
    size = log.stat().st_size
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            writing = b"\0-w\0%b\0" % bytes(log) in (process / "cmdline").read_bytes()
            # Until its first sample atop has no handler, and the signal would end it.
            if size and writing and (process / "comm").read_bytes() == b"atop\n":
                os.kill(int(process.name), signal.SIGUSR1)
                deadline = time.monotonic() + 2
                while not _has_sample_after(log, size) and time.monotonic() < deadline:
                    time.sleep(0.02)


def _has_sample_after(path: Path, size: int) -> bool:
    with path.open("rb") as log:
        header = read_header(log)
        return any(sample.offset >= size for sample in samples(log, header, len(header.content)))


def main(request: dict[str, Any]) -> dict[str, Any]:
    logs = sorted(Path(request["logs"]).glob("*.atop"))
    if logs and request["sample_now"]:
        with contextlib.suppress(LogError):
            sample_now(logs[-1])
    excerpts, problems = [], []
    for log in logs:
        offset = request["offsets"].get(log.name, 0)
        try:
            if log.stat().st_size > offset:
                excerpts.append(excerpt(request["atop"], log, offset, *request["span"]))
                if excerpts[-1]["more"]:
                    break
        except (LogError, OSError) as error:
            if log.exists():  # Else it was rotated away just now.
                problems.append(f"{log} was left out: {error}.")
    return {"excerpts": excerpts, "problems": problems}


if __name__ == "__main__":
    reply = json.dumps(main(json.loads(sys.argv[1])))
    sys.stdout.buffer.write(gzip.compress(reply.encode(), compresslevel=1))
