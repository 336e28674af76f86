---
# All of these need sudo.

# System packages to install, with apt or dnf. A purge removes those that were not there before.
rayrig_apt_packages: []

# Whether to upgrade the system's packages at each `up`.
rayrig_upgrade: false

# Whether to give nodes of imec's Virtual Wall IPv4 internet through its NAT, until they reboot.
rayrig_nat: false

# For each default gateway that a Virtual Wall node starts with, the gateway that does NAT.
rayrig_nat_gateways:
  10.2.15.254: 10.2.15.253  # Wall 1
  10.2.47.254: 10.2.47.253  # Wall 2
  172.16.0.1: 172.16.0.2  # Virtual machines

# The testbed's own networks, which stay behind the first gateway.
rayrig_nat_internal: [10.2.0.0/20, 10.2.32.0/20, 10.11.0.0/16]
