---
# The software alone, on the disk that a Slurm cluster's login node shares with the others.
# It starts no service, and needs no root.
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
      when: login_needs_atop | default(true)
      block:
        - name: Install the monitors
          ansible.builtin.import_role: {name: monitors, tasks_from: software}
          vars:
            monitors_if_missing: >-
              It has no atop, so traces come from psutil. Set `atop: false` to stop trying.

        - name: Install the atop command
          ansible.builtin.import_role: {name: monitors, tasks_from: atop_command}
          when: inventory_hostname not in software_plan.without

        - name: Remove the atop command
          ansible.builtin.file:
            path: "{{ rayrig_node.prefix }}/bin/atop"
            state: absent
          when: inventory_hostname in software_plan.without
