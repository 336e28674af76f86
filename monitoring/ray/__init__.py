"""Ray's own node metrics, for where neither atop nor Netdata can run."""
