---
# The software alone, on the disk that a Slurm cluster's login node shares with the others.
# It starts no service, and needs neither root nor Debian.
- name: Install on a login node
  hosts: all
  gather_facts: false
  become: false
  vars:
    facts_shared_prefix: true
  roles:
    - facts
    - environment
  tasks:
    - name: Install the libraries
      ansible.builtin.import_role: {name: environment, tasks_from: libraries}
      tags: [libraries]

    - name: Install the added packages
      ansible.builtin.import_role: {name: environment, tasks_from: packages}
      tags: [libraries]

    - name: Install atop
      when: login_needs_atop | default(true) and rayrig_node.system is match('debian|ubuntu')
      block:
        - name: Install the monitors
          ansible.builtin.import_role: {name: monitors, tasks_from: software}

        - name: Install the atop command
          ansible.builtin.import_role: {name: monitors, tasks_from: atop_command}
