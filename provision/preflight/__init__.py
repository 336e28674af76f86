"""Preflight: what would stop `up` or a sweep, found on all nodes at once without changing them."""

from provision.preflight.checks import Preflight, check_cluster

__all__ = ["Preflight", "check_cluster"]
