"""From a sheet to results: planning, scheduling, the journal and the built-in trainer."""
