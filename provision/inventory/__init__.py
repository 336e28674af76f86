"""Node lists of every kind, read into an Inventory."""

from provision.inventory.given import one_list
from provision.inventory.reader import read_inventory

__all__ = ["one_list", "read_inventory"]
