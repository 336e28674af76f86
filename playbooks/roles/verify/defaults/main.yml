---
# How long a node may take to start its services, and to run its first task.
rayrig_start_seconds: 180
