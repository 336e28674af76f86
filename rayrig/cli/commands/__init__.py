"""The commands. Each module has a Typer named `app`, and is listed in `rayrig.cli._MODULES`.

Import heavy code inside the command's function, so that `rayrig --help` stays instant.
"""
