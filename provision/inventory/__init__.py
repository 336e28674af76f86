"""Node lists of every kind, read into an Inventory."""

from provision.inventory.reader import read_inventory

__all__ = ["read_inventory"]
