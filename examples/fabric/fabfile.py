"""Your own tasks on all nodes at once: `fab -r examples/fabric disk -i lab/inventory.yml`."""

import shlex

from fabric import task
from invoke import Context

import rayrig


@task
def disk(_: Context, inventory: str) -> None:
    """Show the free space in the home folder of each node."""
    with rayrig.group(inventory) as nodes:
        results = nodes.run("df -h --output=avail ~", hide=True)
        for node in nodes:
            print(f"{node.host} ({node.role}): {results[node].stdout.split()[-1]} free")


@task
def motd(_: Context, inventory: str, text: str) -> None:
    """Set the message that greets whoever logs in to a node."""
    with rayrig.group(inventory) as nodes:
        nodes.sudo(f"sh -c 'echo \"$0\" > /etc/motd' {shlex.quote(text)}")
