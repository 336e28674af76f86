---
# All of these need sudo.

# System packages to install. A purge removes those that were not there before.
rayrig_apt_packages: []

# Whether to upgrade the system's packages at each `up`.
rayrig_upgrade: false

# Whether to give nodes of imec's Virtual Wall IPv4 internet through its NAT, until they reboot.
rayrig_nat: false
