"""Planning for the built-in trainer."""
