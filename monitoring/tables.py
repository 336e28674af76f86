"""The columns of a node's trace tables, and reading and writing them as CSV and Parquet.

Samples are collected while trials run, so writing them as CSV imports no large library.
"""

import contextlib
import csv
import io
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from monitoring.host import MonitorError
from rayrig_common.files import atomic_write

if TYPE_CHECKING:
    import pyarrow as pa

TableName = Literal["atop", "netdata", "processes", "psutil", "ray"]
Row = Mapping[str, float | str]  # Its `time` is in Unix seconds. What is unknown is left out.

MB = 2**20

MEASURES = (
    "cpu_percent",
    "iowait_percent",
    "load",
    "memory_used_mb",
    "memory_total_mb",
    "swap_used_mb",
    "swap_in_mb_s",
    "swap_out_mb_s",
    "disk_read_mb_s",
    "disk_write_mb_s",
    "net_in_mb_s",
    "net_out_mb_s",
    "gpu_percent",
    "gpu_memory_mb",
)
# The columns after `time`, with Arrow's types. A row covers the `seconds` that end at its `time`.
_SYSTEM = dict.fromkeys(("seconds", *MEASURES), "double")
_PROCESSES = {
    "seconds": "double",
    "pid": "int64",
    "name": "string",
    "cpu_seconds": "double",
    "memory_mb": "double",
    "read_bytes": "int64",
    "written_bytes": "int64",
}
COLUMNS: Mapping[TableName, Mapping[str, str]] = {
    "atop": _SYSTEM,
    "netdata": _SYSTEM,
    "processes": _PROCESSES,
    "psutil": _SYSTEM,
    "ray": _SYSTEM,
}
# The tables of the whole node, each with what samples it. The most detailed come first.
SOURCES: Mapping[TableName, str] = {
    "netdata": "Netdata",
    "psutil": "psutil",
    "atop": "atop",
    "ray": "Ray's own node metrics",
}

# Traffic on these stays in the machine, or is counted again on the card that carries it.
_VIRTUAL_INTERFACE = re.compile(
    r"lo\d*$|br\d|br-|bridge|virbr|docker|veth|bond|team|u?tun|tap|wg|ifb|cni|cali|vlan|vxlan"
    r"|.*\.\d+$"
)


def is_network_card(interface: str) -> bool:
    return not _VIRTUAL_INTERFACE.match(interface)


def to_csv(rows: Iterable[Row], table: TableName, *, header: bool, skew: int) -> bytes:
    """Lines of the table's CSV file, with `skew` seconds taken off each time."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    if header:
        writer.writerow(["time", *COLUMNS[table]])
    for row in rows:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(float(row["time"]) - skew))
        cells = map(row.get, COLUMNS[table])
        writer.writerow([moment, *(round(c, 4) if isinstance(c, float) else c for c in cells)])
    return text.getvalue().encode()


def write_parquet(folder: Path, table: TableName) -> None:
    """Copy a table's CSV file to Parquet, a block at a time."""
    from pyarrow.parquet import ParquetWriter

    with (
        atomic_write(folder / f"{table}.parquet") as draft,
        _open_csv(folder / f"{table}.csv", table) as blocks,
        ParquetWriter(draft, _schema(table), compression="zstd") as writer,
    ):
        for block in blocks:
            writer.write_batch(block)


def file_of(folder: Path, table: TableName) -> Path | None:
    """None if the monitor gave no rows."""
    paths = (folder / f"{table}.{suffix}" for suffix in ("parquet", "csv"))
    return next((path for path in paths if path.exists() and path.stat().st_size), None)


def sources_of(folder: Path) -> tuple[TableName, ...]:
    """Those of the SOURCES that gave a node's folder any rows."""
    return tuple(source for source in SOURCES if file_of(folder, source))


def read_table(folder: Path, table: TableName) -> "pa.Table":
    """One table of a node's folder. It has no rows if the monitor gave none."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    if (path := file_of(folder, table)) is None:
        return pa.Table.from_batches([], _schema(table))
    with contextlib.suppress(pa.ArrowException, KeyError, OSError):
        is_csv = path.suffix == ".csv"
        rows = _open_csv(path, table).read_all() if is_csv else ParquetFile(path).read()
        if not rows["time"].null_count:
            return rows.select(_schema(table).names)
    raise MonitorError(f"{path} is damaged, or was edited. Restore it, or delete it.")


def _schema(table: TableName) -> "pa.Schema":
    import pyarrow as pa

    return pa.schema({"time": pa.timestamp("ms", "UTC"), **COLUMNS[table]})


def _open_csv(path: Path, table: TableName) -> "pa.csv.CSVStreamingReader":
    import pyarrow.csv

    return pyarrow.csv.open_csv(
        path,
        # A collector may be halfway through the last line.
        parse_options=pyarrow.csv.ParseOptions(invalid_row_handler=lambda _: "skip"),
        convert_options=pyarrow.csv.ConvertOptions(column_types=_schema(table)),
    )
