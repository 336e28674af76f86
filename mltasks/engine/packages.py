"""Installed packages that differ between launches. They get a notice, but rerun nothing."""

from collections.abc import Sequence

from mltasks.record import Machine

_MOST_NAMED = 6


def package_notice(machine: Machine, earlier: Sequence[Machine]) -> str | None:
    """`earlier` has the nodes of all launches before this one, oldest first."""
    known = [each for each in earlier if each.packages]
    same_node = [each for each in known if each.name == machine.name]
    if not (known and machine.packages):
        return None
    before, now = (same_node or known)[-1].packages, machine.packages
    # New versions come first, as they are likelier to matter than what was added or removed.
    names = sorted({*before, *now}, key=lambda name: (name not in before or name not in now, name))
    changes = [
        f"{name} {before.get(name, 'none')} to {now.get(name, 'none')}"
        for name in names
        if before.get(name) != now.get(name)
    ]
    if not changes:
        return None
    more = f" and {len(changes) - _MOST_NAMED} more" if len(changes) > _MOST_NAMED else ""
    return (
        f"The installed packages differ from last time: {', '.join(changes[:_MOST_NAMED])}{more}. "
        "Finished trials are kept; the `packages` column of the results tells them apart."
    )
