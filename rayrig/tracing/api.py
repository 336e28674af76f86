"""Traces of any work, from Python."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rayrig_common.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from pandas import DataFrame


@contextmanager
def record(inventory: str | Path | None = None, *, out: str | Path | None = None) -> Iterator[Path]:
    """Trace a cluster, or this machine, while the block runs, as `rayrig record` does.

    Yields the folder that holds `traces/` and `report.html` once the block has ended, even if it
    raised. Raises RayrigError before the block if there is no monitor to read.
    """
    from rayrig.tracing.recording import recording

    with recording(_path(inventory), _path(out)) as folder:
        yield folder


def traces(
    folder: str | Path, table: Literal["netdata", "atop", "processes", "ray"] = "netdata"
) -> DataFrame:
    """One table of a sweep's or a recording's traces, of all nodes, with a `node` column first."""
    import pandas as pd

    from mltasks.s3.address import refuse_address
    from monitoring.tables import SCHEMAS, read_table

    refuse_address(folder, "the folder to read traces from")
    if table not in SCHEMAS:
        raise InputError(f'There is no table "{table}". Choose from {", ".join(SCHEMAS)}.')
    nodes = {node.name: read_table(node, table) for node in sorted(Path(folder).glob("traces/*/"))}
    if not nodes:
        raise InputError(f"{folder} holds no traces. Name the folder of a sweep or a recording.")
    return pd.concat(nodes, names=["node"]).reset_index("node").reset_index(drop=True)


def _path(value: str | Path | None) -> Path | None:
    return None if value is None else Path(value)
