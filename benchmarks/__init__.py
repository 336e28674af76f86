"""rayrig beside its peers. `python -m benchmarks.NAME --help` describes each one."""
