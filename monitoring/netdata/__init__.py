"""Netdata: settings for a quiet agent, and its series as a table."""
