"""`python -m rayrig`."""

from rayrig.cli import main

main()
