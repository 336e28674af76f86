"""Datasets of the built-in trainer: from a file, as a logger or a spreadsheet saved it, to arrays.

Nodes import only `dataset`. The readers run on the controller, and need its libraries.
"""
