"""The launcher: hands a plan to a scheduler, follows it, and keeps the run folder up to date."""
