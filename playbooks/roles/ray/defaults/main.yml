---
# Further options of `ray start` on this node, such as ["--num-cpus=4"].
rayrig_ray_options: []

# Whether Ray's traffic is encrypted. With auto, it is where the head's address is a public one.
rayrig_tls: auto
