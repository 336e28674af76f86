"""Bare machines and a spreadsheet in; trained models, results and resource traces out."""

from rayrig.errors import InputError, RayrigError

__all__ = ["InputError", "RayrigError"]
