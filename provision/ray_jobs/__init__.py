"""A Ray that someone else runs, reached through its Jobs API alone."""
