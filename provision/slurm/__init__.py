"""A Slurm cluster, used from its login node or over SSH to one. Nothing here needs root."""
