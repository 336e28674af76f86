"""`rayrig nodes`: how a node list was read."""

from dataclasses import asdict

import typer

from rayrig.cli import options, output

app = typer.Typer()


@app.command()
def nodes(inventory: options.Nodes, as_json: options.Json = False) -> None:
    """Show how a node list was read. Connects to nothing."""
    from provision.converge.settings import settings_of
    from provision.inventory import read_inventory
    from provision.inventory.summary import summarize
    from rayrig.cli.views import nodes as views
    from rayrig_common.errors import InputError

    listed = read_inventory(inventory)
    rows = [asdict(summary) for summary in summarize(listed)]
    for notice in listed.notices:
        output.notice(notice)
    try:
        settings_of(listed)
    except InputError as error:  # `up` will refuse these, but the nodes can still be shown.
        output.notice(str(error))
    if as_json:
        output.print_json({"nodes": rows})
    else:
        views.print_nodes(listed, rows)
