"""rayrig beside its peers. `python -m benchmarks.NAME --help` describes each one."""

import os

# An installed package has its bytecode, and a checkout must not compile itself at every start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
