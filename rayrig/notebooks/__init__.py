"""Grids and functions that exist only in the caller's Python, and progress in Jupyter."""
