"""What runs on each node of a job. It travels with `ray_start`, and no more of rayrig."""
