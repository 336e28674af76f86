"""Turn the samples of atop, Netdata and Ray into tables of each node's resource use (traces)."""
