---
# From bare nodes to a verified Ray cluster. The head is the host with `rayrig_head: true`, or in
# a group such as `head`, or else the first. Each role's defaults/main.yml lists its settings.
#
# A bare node has no Python, so the roles use scripts until `environment` has installed one.
# The cluster forms on that small base, while the monitors and the libraries are still being built.
- name: Bring the cluster up
  hosts: all
  gather_facts: false
  become: false
  become_method: ansible.legacy.any_sudo
  vars:
    ansible_become: null  # Were it set in the inventory, Ray would run as root.
  roles:
    - {role: facts, tags: [always]}
    - {role: system, tags: [system]}
  tasks:
    - name: Start to build the monitors
      ansible.builtin.import_role: {name: monitors, tasks_from: software}
      vars: {software_in_background: true}
      tags: [monitors]

    - name: Install the base
      ansible.builtin.import_role: {name: environment}
      tags: [environment]

    - name: Start to build the libraries
      ansible.builtin.import_role: {name: environment, tasks_from: libraries}
      vars: {software_in_background: true}
      when: rayrig_cluster_is_new
      tags: [environment, libraries]

    # A node that joins a running cluster gets trials at once, so it needs everything first.
    - name: Install the rest
      ansible.builtin.include_tasks: tasks/beyond_base.yml
      when: not rayrig_cluster_is_new
      tags: [always]

    - name: Configure the monitors
      ansible.builtin.import_role: {name: monitors}
      tags: [monitors]

    - name: Configure Ray
      ansible.builtin.import_role: {name: ray}
      tags: [ray]

    - name: Configure JupyterLab
      ansible.builtin.import_role: {name: jupyter}
      tags: [jupyter]

    - name: Install the dashboards
      ansible.builtin.import_role: {name: dashboards}
      tags: [dashboards]

    - name: Start the services
      ansible.builtin.import_role: {name: services}
      tags: [services, environment, monitors, ray, jupyter, dashboards]

    - name: Install the rest, while Ray starts
      ansible.builtin.include_tasks: tasks/beyond_base.yml
      when: rayrig_cluster_is_new
      tags: [always]

    - name: Verify the cluster
      ansible.builtin.import_role: {name: verify}
      tags: [verify]
