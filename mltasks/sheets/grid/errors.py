"""A fault in one cell."""


class CellError(ValueError):
    """Names the cause and the fix. Whoever knows the cell's place adds it."""
