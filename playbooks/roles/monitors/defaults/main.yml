---
# Seconds between atop's samples. Netdata takes one each second.
rayrig_atop_interval: 5

# When atop's logs outgrow this, the oldest hours are deleted.
rayrig_atop_megabytes: 1024

# Netdata listens on this port of the loopback address.
rayrig_netdata_port: 19999
rayrig_netdata_megabytes: 256
