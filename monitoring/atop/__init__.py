"""Read a span of time from atop's raw logs, and turn it into tables."""
