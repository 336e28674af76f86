"""A scaling study on the screen."""

from pathlib import Path

from rich.table import Column, Table

from rayrig.cli import output
from rayrig.formatting import percent, spread
from rayrig.scaling.results import Results


def summarise(folder: Path, results: Results, *, as_json: bool) -> None:
    if not results.is_complete:
        output.notice(
            f"{len(results.runs)} of {len(results.study.points)} runs are timed. "
            "Run `rayrig scale` again with the same --out to do the rest."
        )
    if as_json:
        output.print_json(
            {"folder": str(folder), "runs": results.rows(), "warning": results.warning}
        )
        return
    figures = ("Seconds", "Speed-up", "Efficiency", "With start-up")
    table = Table("", *(Column(name, justify="right") for name in figures), box=None)
    for size in results.sizes:
        table.add_row(
            results.study.label(size.workers, size.order),
            spread(size.seconds),
            spread(size.speedup),
            percent(size.efficiency.mean) if size.efficiency else "-",
            f"{spread(size.total_seconds)} s",
        )
    if results.runs:
        output.stdout.print(table)
    name = output.short(folder)
    output.stdout.print(f"Results: {name}/scaling.csv\nReport:  {name}/report.html", soft_wrap=True)
