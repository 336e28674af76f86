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
    # Queued jobs may need those that are there. Release 0.1.0 had them in an env of another form.
    - name: Install the rest of the default environment
      when: >-
        login_needs_libraries | default(true) or 'libraries-' in rayrig_node.builds
        or (rayrig_node.python_starts and 'env-' not in rayrig_node.builds)
      block:
        - name: Install the libraries
          ansible.builtin.import_role: {name: environment, tasks_from: libraries}

        - name: Install the added packages
          ansible.builtin.import_role: {name: environment, tasks_from: packages}

    - name: Install atop
      when: login_needs_atop | default(true) and rayrig_node.system is match('debian|ubuntu')
      block:
        - name: Install the monitors
          ansible.builtin.import_role: {name: monitors, tasks_from: software}

        - name: Install the atop command
          ansible.builtin.import_role: {name: monitors, tasks_from: atop_command}
