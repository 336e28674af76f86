"""`rayrig up`, `fetch`, `down` and `status`."""

import time
from typing import Annotated

import typer

from rayrig.cli import options, output
from rayrig_common.messages import counted

app = typer.Typer()

WATCH_SECONDS = 3


@app.command()
def up(
    inventory: options.Nodes,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what would change.")
    ] = False,
    ask_sudo_password: options.AskSudoPassword = False,
    accept_new_host_keys: Annotated[
        bool,
        typer.Option(
            "--accept-new-host-keys",
            help="Accept SSH host keys that have changed, for example after re-imaging.",
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Turn the nodes into a verified Ray cluster, or repair it."""
    from rayrig import cluster
    from rayrig.cli.prompts import sudo_password
    from rayrig.cli.views import cluster as views
    from rayrig.cli.views.progress import node_progress

    password, start = sudo_password(ask_sudo_password), time.monotonic()
    with node_progress() as progress:
        outcome = cluster.up(
            inventory,
            dry_run=dry_run,
            sudo_password=password,
            accept_new_host_keys=accept_new_host_keys,
            on_progress=progress,
        )
    views.print_problems(outcome)
    changes, total = counted(len(outcome.changes), "change"), len(outcome.nodes)
    if as_json:
        output.print_json(views.up_document(outcome))
    elif dry_run:
        views.print_changes(outcome)
        output.stdout.print(f"`up` would make {changes}.")
    else:
        views.print_changes(outcome)
        output.stdout.print(
            f"{total - len(outcome.failures)} of {counted(total, 'node')} up, "
            f"with {changes}, in {time.monotonic() - start:.0f} s."
        )
    raise typer.Exit(1 if outcome.failures else 0)


@app.command()
def fetch(inventory: options.Nodes, as_json: options.Json = False) -> None:
    """Fetch the results that are still on the head.

    A sweep whose run folder is gone, or holds another sweep by now, gets a new folder.
    """
    from rayrig import cluster

    folders = cluster.fetch(inventory)
    if as_json:
        output.print_json({"fetched": list(map(str, folders))})
    else:
        lines = [f"Results: {output.short(folder)}" for folder in folders]
        output.stdout.print("\n".join(lines) or "There is nothing to fetch.", soft_wrap=True)


@app.command()
def down(
    inventory: options.Nodes,
    purge: Annotated[
        bool,
        typer.Option("--purge", help="Also remove all that `up` added, sweeps' files included."),
    ] = False,
    no_fetch: Annotated[
        bool,
        typer.Option(
            "--no-fetch", help="Do not fetch first. Results that only the head has may be lost."
        ),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Also if other people's sweeps run or wait there.")
    ] = False,
    ask_sudo_password: options.AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Stop the cluster, or release its machines.

    This ends rayrig's services and sweeps on the nodes. A cloud file's machines are deleted.
    Before machines are deleted or nodes are purged, the results on the head are fetched.
    """
    from provision.inventory import read_inventory
    from rayrig import cluster
    from rayrig.cli.prompts import sudo_password
    from rayrig.cli.views import cluster as views
    from rayrig.cli.views.progress import node_progress

    password = sudo_password(ask_sudo_password)
    with node_progress() as progress:
        outcome = cluster.down(
            inventory,
            purge=purge,
            fetch=not no_fetch,
            force=force,
            sudo_password=password,
            on_progress=progress,
        )
    views.print_problems(outcome)
    total = len(outcome.nodes)
    if as_json:
        fetched = list(map(str, outcome.fetched))
        output.print_json(views.down_document(outcome) | {"fetched": fetched})
    elif read_inventory(inventory).cloud:
        views.print_changes(outcome)
        output.stdout.print(f"Released {counted(total, 'machine')}.")
    else:
        output.stdout.print(
            f"{'Purged' if purge else 'Stopped'} {total - len(outcome.failures)} of "
            f"{counted(total, 'node')}."
        )
    raise typer.Exit(1 if outcome.failures else 0)


@app.command()
def status(
    inventory: options.OptionalBackend = None,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show the nodes' services and load, the queue of sweeps, and results not yet fetched.

    Without -i, show the queue of this machine's own sweeps.
    """
    from rich.console import RenderableType
    from rich.live import Live

    from provision.backends import read_backend
    from rayrig import cluster
    from rayrig.cli.views import cluster as views
    from rayrig.cli.views.queue import local_status

    if inventory and (destination := read_backend(inventory)):
        from rayrig.cli.views import slurm_and_ray

        slurm_and_ray.status(destination, as_json=as_json, watch=watch)
        return

    def look() -> tuple[dict[str, object], RenderableType]:
        if inventory is None:
            return local_status()
        nodes = cluster.status(inventory)
        return views.status_document(nodes), views.status_view(nodes)

    document, view = look()
    if as_json:
        output.print_json(document)
    elif watch:
        with Live(view, console=output.stdout, auto_refresh=False) as live:
            while True:
                time.sleep(WATCH_SECONDS)
                live.update(look()[1], refresh=True)
    else:
        output.stdout.print(view, crop=False)
