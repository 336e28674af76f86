"""Planning for the user's own function or command, without running any of it."""
