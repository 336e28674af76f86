"""`rayrig lab`: rehearsal nodes on this machine."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from provision.lab.options import MAX_NODES, PASSWORD, LabOptions, Sudo, System
from rayrig.cli import output
from rayrig_common.messages import counted

app = typer.Typer()
lab = typer.Typer(no_args_is_help=True)
app.add_typer(lab, name="lab", help="Practise on bare nodes that run on this machine. Needs root.")

Folder = Annotated[Path, typer.Option("--dir", metavar="DIR", help="The lab's folder.")]
NodeName = Annotated[
    str | None, typer.Argument(metavar="[NODE]", help="Only this node.  [default: all]")
]


@lab.command()
def start(
    folder: Folder,
    nodes: Annotated[
        int, typer.Option(min=1, max=MAX_NODES, metavar="N", help="How many nodes.")
    ] = 3,
    system: Annotated[System, typer.Option(help="The nodes' operating system.")] = System.DEBIAN_12,
    sudo: Annotated[Sudo, typer.Option(help="How the login user may use sudo.")] = Sudo.FREE,
    bastion: Annotated[bool, typer.Option("--bastion", help="Log in through a jump host.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Give nodes no internet.")] = False,
    lan: Annotated[bool, typer.Option("--lan", help="Add a second, private interface.")] = False,
    ipv6: Annotated[bool, typer.Option("--ipv6", help="Log in over IPv6 alone.")] = False,
    delay: Annotated[
        int,
        typer.Option(
            min=0,
            max=5000,
            metavar="MS",
            help="Add this round-trip delay between this machine and the nodes.",
        ),
    ] = 0,
    worker_system: Annotated[
        list[System] | None,
        typer.Option(help="The workers' own system. Repeat it to give them several, in turn."),
    ] = None,
) -> None:
    """Start bare nodes node0, node1, ... and write DIR/inventory.yml."""
    from provision.lab.lab import Lab

    mixed = tuple(worker_system or ())
    options = LabOptions(
        nodes, system, sudo, bastion, offline, lan, ipv6, delay, worker_systems=mixed
    )
    systems = " and ".join(dict.fromkeys(map(options.system_of_node, range(nodes))))
    Lab(folder).start(options, announce=output.notice)
    lines = [
        f"Started {counted(nodes, f'bare {systems} node')}.",
        f"  Form a cluster  {shlex.join(['rayrig', 'up', '-i', str(folder / 'inventory.yml')])}",
        f"  Log in          {shlex.join(['ssh', '-F', str(folder / 'ssh_config'), 'node0'])}",
        f"  End the lab     {shlex.join(['rayrig', 'lab', 'stop', '--dir', str(folder)])}",
    ]
    if sudo is Sudo.PASSWORD:
        lines.append(f"  Sudo password   {PASSWORD}")
    output.stdout.print("\n".join(lines), soft_wrap=True)


@lab.command()
def stop(folder: Folder, node: NodeName = None) -> None:
    """End the lab and delete its disks. With NODE, only switch that one off."""
    from provision.lab.lab import Lab

    if node:
        Lab(folder).kill(node)
    elif not Lab(folder).stop():
        output.notice(f"There is no lab in {folder}.")


@lab.command()
def kill(folder: Folder, node: NodeName = None) -> None:
    """Cut a node's power, with no clean shutdown. Its disk is kept."""
    from provision.lab.lab import Lab

    Lab(folder).kill(node)


@lab.command()
def boot(folder: Folder, node: NodeName = None) -> None:
    """Switch a node on again, with its disk."""
    from provision.lab.lab import Lab

    Lab(folder).boot(node)
