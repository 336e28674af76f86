"""Netdata's configuration, and fetching its samples as a table."""
