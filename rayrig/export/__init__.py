"""A finished sweep in the forms that other tools read. Each needs the `export` extra."""
