"""What runs on each node of a job. It travels alone, so it imports nothing else of rayrig."""
