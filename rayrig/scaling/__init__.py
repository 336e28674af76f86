"""Scaling studies: the same sweep, run afresh at several sizes and timed."""
