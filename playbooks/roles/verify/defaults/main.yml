---
# How long a node may take to start its services, and to run its first task.
rayrig_start_seconds: 180

# For `rayrig up` to set: a digest of the settings, by which it knows later that nothing is to do.
verify_digest: ""
