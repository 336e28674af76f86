"""Each module here adds its commands through a Typer named `app`, and imports heavy code late."""
