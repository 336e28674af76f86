"""The columns of a node's trace tables, and reading and writing them as CSV and Parquet."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from monitoring.host import MonitorError
from rayrig_common.files import atomic_write

TableName = Literal["atop", "netdata", "processes", "ray"]

MB = 2**20

# A row covers the `seconds` that end at its `time`.
_INTERVAL = [("time", pa.timestamp("ms", "UTC")), ("seconds", pa.float64())]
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
_SYSTEM = pa.schema(_INTERVAL + [(name, pa.float64()) for name in MEASURES])
_PROCESSES = pa.schema(
    [
        *_INTERVAL,
        ("pid", pa.int64()),
        ("name", pa.string()),
        ("cpu_seconds", pa.float64()),
        ("memory_mb", pa.float64()),
        ("read_bytes", pa.int64()),
        ("written_bytes", pa.int64()),
    ]
)
SCHEMAS: Mapping[TableName, pa.Schema] = {
    "atop": _SYSTEM,
    "netdata": _SYSTEM,
    "processes": _PROCESSES,
    "ray": _SYSTEM,
}

# Traffic on these stays in the machine, or is counted again on the card that carries it.
_VIRTUAL_INTERFACE = re.compile(
    r"lo$|br\d|br-|virbr|docker|veth|bond|team|tun|tap|wg|ifb|cni|cali|vlan|vxlan|.*\.\d+$"
)


def is_network_card(interface: str) -> bool:
    return not _VIRTUAL_INTERFACE.match(interface)


def to_csv(rows: pd.DataFrame, table: TableName, *, header: bool) -> bytes:
    """Rows whose `time` is in Unix seconds, as lines of the table's CSV file."""
    rows = rows.reindex(columns=SCHEMAS[table].names).round(4)
    rows["time"] = pd.to_datetime(rows["time"], unit="s", utc=True)
    text = rows.to_csv(index=False, header=header, date_format="%Y-%m-%dT%H:%M:%SZ")
    return text.encode()


def write_parquet(folder: Path, table: TableName) -> None:
    """Copy a table's CSV file to Parquet, a block at a time."""
    with (
        atomic_write(folder / f"{table}.parquet") as draft,
        _open_csv(folder / f"{table}.csv", table) as blocks,
        pyarrow.parquet.ParquetWriter(draft, SCHEMAS[table], compression="zstd") as writer,
    ):
        for block in blocks:
            writer.write_batch(block)


def read_table(folder: Path, table: TableName) -> pd.DataFrame:
    """One table of a node's folder. It has no rows if the monitor gave none."""
    parquet, csv = folder / f"{table}.parquet", folder / f"{table}.csv"
    path = parquet if parquet.exists() else csv
    try:
        if path == parquet:
            rows = pyarrow.parquet.ParquetFile(parquet).read()
        elif csv.exists() and csv.stat().st_size:
            rows = _open_csv(csv, table).read_all()
        else:
            rows = SCHEMAS[table].empty_table()
        rows = rows.select(SCHEMAS[table].names)
    except (pa.ArrowException, KeyError, OSError):
        raise MonitorError(f"{path} is damaged, or was edited. Restore it, or delete it.") from None
    frame: pd.DataFrame = rows.to_pandas()
    return frame


def _open_csv(path: Path, table: TableName) -> pyarrow.csv.CSVStreamingReader:
    return pyarrow.csv.open_csv(
        path,
        # A collector may be halfway through the last line.
        parse_options=pyarrow.csv.ParseOptions(invalid_row_handler=lambda _: "skip"),
        convert_options=pyarrow.csv.ConvertOptions(column_types=SCHEMAS[table]),
    )
