# The file that `ray up` takes for machines of your own. rayrig reads the nodes and the login, and
# needs no set-up commands.
cluster_name: antennas
provider:
  type: local
  head_ip: 10.0.0.10
  external_head_ip: 192.0.2.10 # Optional. With it, the workers are reached through the head.
  worker_ips: [10.0.0.11, 10.0.0.12]
auth:
  ssh_user: alice
