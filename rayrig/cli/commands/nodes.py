"""`rayrig nodes` and `check`: how a node list was read, and whether its nodes are ready."""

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


@app.command()
def check(
    inventory: options.Backend,
    ask_sudo_password: options.AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Check all nodes for problems that would stop `up`. Changes nothing."""
    from provision.backends import read_backend
    from provision.preflight import check_cluster
    from rayrig.cli.prompts import sudo_password
    from rayrig.cli.views import nodes as views
    from rayrig.cluster import is_yet_to_be_rented, up
    from rayrig.open_cluster import open_cluster

    if destination := read_backend(inventory):
        from rayrig.cli.views import slurm_and_ray

        slurm_and_ray.check(destination, as_json=as_json)
        return
    if is_yet_to_be_rented(inventory):
        up(inventory, dry_run=True)  # Raises InputError where a real one would.
        if as_json:
            output.print_json({"passed": True, "nodes": [], "findings": []})
        else:
            output.stdout.print(
                f"{inventory} is ready for `rayrig up`, which creates its machines.", soft_wrap=True
            )
        return
    cluster = open_cluster(inventory, sudo_password(ask_sudo_password))
    nodes = cluster.inventory
    for notice in nodes.notices:
        output.notice(notice)
    preflight = check_cluster(cluster)
    if as_json:
        output.print_json(views.preflight_document(nodes, preflight))
    else:
        views.print_preflight(nodes, preflight)
    raise typer.Exit(0 if preflight.passed else 1)
