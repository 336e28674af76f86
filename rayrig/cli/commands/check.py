"""`rayrig check`: preflight."""

import typer

from rayrig.cli import options, output

app = typer.Typer()


@app.command()
def check(inventory: options.Inventory, json: options.Json = False) -> None:
    """Look for what would stop `up`, on all nodes at once. Changes nothing."""
    from provision.check import check_cluster
    from provision.cluster import Cluster
    from provision.inventory import read_inventory
    from rayrig.cli import node_tables

    nodes = read_inventory(inventory)
    for notice in nodes.notices:
        output.notice(notice)
    preflight = check_cluster(Cluster(nodes))
    if json:
        output.print_json(node_tables.preflight_document(nodes, preflight))
    else:
        node_tables.print_preflight(nodes, preflight)
    raise typer.Exit(0 if preflight.passed else 1)
