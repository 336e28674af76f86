---
# Seconds between atop's samples. Netdata takes one each second.
rayrig_atop_interval: 5

# When atop's logs outgrow this, the oldest hours are deleted.
rayrig_atop_megabytes: 1024

# Netdata listens on this port of the loopback address.
rayrig_netdata_port: 19999
rayrig_netdata_megabytes: 256

# Where a node gets Debian 12's atop and Netdata, if its own system has no packages of them.
rayrig_debian_mirror: https://deb.debian.org/debian

# For a playbook to set: what to say of a node that has to do without them.
monitors_if_missing: >-
  It has no atop and no Netdata, so its traces come from psutil, without a table of processes.
  Set rayrig_debian_mirror to a mirror that it can reach, and run `rayrig up` again.
