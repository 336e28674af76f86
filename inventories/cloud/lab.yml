# Rehearse autoscaling at no cost, as root, after `rayrig lab start --nodes 3 --dir lab`.
# The lab's nodes are switched on and off, and `rayrig lab kill node1` plays a reclaimed spot node.
provider: lab
lab: ../../lab  # From this file's folder.
min: 0
max: 2
idle_seconds: 20
