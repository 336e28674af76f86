"""Each module, listed in `rayrig.cli`, has a Typer named `app` and imports heavy code late."""
