"""atop's raw logs: cutting out a span, and turning it into tables."""
