---
# Whether to remove all that `up` added too: the prefix with the sweeps and monitors' logs in it,
# the systemd unit, and the packages, routes and firewall rules of the role `system`.
rayrig_purge: false
