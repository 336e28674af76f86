---
# The folder that holds everything. Empty means /opt/rayrig, or ~/.rayrig/HOSTNAME without sudo.
rayrig_prefix: ""

# The node's address for Ray. Empty means its address on the LAN that the nodes share.
rayrig_address: ""

# Whether to use sudo where it works. Its password goes in ansible_become_password.
rayrig_sudo: true

# Whether the node's downloads pass through the controller. With auto, they do if they must.
rayrig_offline: auto

# For a playbook to set: whether several machines use this one prefix, as Slurm's login nodes do.
facts_shared_prefix: false

# For a sweep to set: bring up the head alone, on the address that it shares with the workers.
facts_head_only: false
