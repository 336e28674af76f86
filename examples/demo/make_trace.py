"""Write the demo's dataset. It is synthetic: made-up phones in a made-up town."""

from pathlib import Path

import rayrig

rayrig.write_synthetic_trace(Path(__file__).with_name("synthetic-trace.csv"))
