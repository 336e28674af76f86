---
# The software alone, on the disk that a Slurm cluster's login node shares with the others.
# It starts no service, and needs neither root nor Debian.
- name: Install on a login node
  hosts: all
  gather_facts: false
  become: false
  vars:
    survey_for_all_nodes: true
  roles:
    - survey
    - environment
    - role: monitors
      when: login_needs_atop | default(true) and rayrig_node.system is match('debian|ubuntu')
