"""`rayrig nodes`: how a node list was read."""

import typer

from rayrig.cli import options, output

app = typer.Typer()


@app.command()
def nodes(inventory: options.Inventory, json: options.Json = False) -> None:
    """Show how a node list was read. Connects to nothing."""
    from dataclasses import asdict

    from rich.table import Table

    from provision.inventory import read_inventory
    from provision.inventory.summary import summarize

    read = read_inventory(inventory)
    rows = [asdict(summary) for summary in summarize(read)]
    for notice in read.notices:
        output.notice(notice)
    if json:
        output.print_json({"nodes": rows})
        return
    until = (
        f", reserved until {read.expires.astimezone():%Y-%m-%d %H:%M %Z}" if read.expires else ""
    )
    count = f"{len(rows)} node{'s' if len(rows) > 1 else ''}"
    output.stdout.print(f"{read.path}: {read.kind}, {count}{until}", soft_wrap=True)
    columns = [key for key in rows[0] if any(row[key] for row in rows)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(str(row[key] or "") for key in columns))
    # A host's name that is cut to fit the screen would be of no use.
    table.width = output.stdout.measure(table, options=output.stdout.options.update_width(999))[1]
    output.stdout.print(table, crop=False)
