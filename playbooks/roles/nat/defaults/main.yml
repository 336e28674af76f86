---
# For each default gateway that a Virtual Wall node starts with, the gateway that does NAT.
rayrig_nat_gateways:
  10.2.15.254: 10.2.15.253  # Wall 1
  10.2.47.254: 10.2.47.253  # Wall 2
  172.16.0.1: 172.16.0.2  # Virtual machines

# The testbed's own networks, which stay behind the first gateway.
rayrig_nat_internal: [10.2.0.0/20, 10.2.32.0/20, 10.11.0.0/16]
