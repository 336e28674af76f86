---
rayrig_is_head: "{{ inventory_hostname == rayrig_head_node }}"
rayrig_head_lost: >-
  {{ rayrig_head_node in ansible_play_hosts_all and rayrig_head_node not in ansible_play_hosts }}

# The facts of the nodes still in play, and of the head even if --limit leaves it out.
facts_hosts: "{{ ([rayrig_head_node] + ansible_play_hosts) | unique }}"
rayrig_facts: "{{ dict(facts_hosts | zip(facts_hosts | map('extract', hostvars, 'rayrig_node'))) }}"

# In check mode, a bare node stays without Python.
rayrig_can_run_modules: "{{ rayrig_node.python_starts or not ansible_check_mode }}"

rayrig_agent: "{{ rayrig_node.prefix }}/bin/rayrig-node"
rayrig_folders: [bin, etc, etc/services, lib, logs, on-start, run, sweeps, tmp]

ansible_pipelining: true
ansible_ssh_transfer_method: piped  # sftp and scp fail where a shell's start-up files print.
