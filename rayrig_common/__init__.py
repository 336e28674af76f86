"""Plumbing that every other package may import. It travels to the nodes together with `mltasks`."""
