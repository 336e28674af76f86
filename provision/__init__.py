"""From a node list to a running Ray cluster: reading it, SSH, playbooks and the lab."""
