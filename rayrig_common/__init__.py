"""Helpers that every other package may import. It is copied to the nodes along with `mltasks`."""
