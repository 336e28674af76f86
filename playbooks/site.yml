---
# From bare nodes to a verified Ray cluster. The head is the host with `rayrig_head: true`, or in
# a group such as `head`, or else the first. Each role's defaults/main.yml lists its settings.
#
# A bare node has no Python, so the roles use scripts until `environment` has installed one.
- name: Bring the cluster up
  hosts: all
  gather_facts: false
  become: false
  vars:
    ansible_become: null  # Were it set in the inventory, Ray would run as root.
  roles:
    - {role: facts, tags: [always]}
    - {role: system, tags: [system]}
    - {role: environment, tags: [environment]}
    - {role: monitors, tags: [monitors]}
    - {role: ray, tags: [ray]}
    - {role: jupyter, tags: [jupyter]}
    - {role: dashboards, tags: [dashboards]}
    - {role: services, tags: [services, environment, monitors, ray, jupyter, dashboards]}
    - {role: verify, tags: [verify]}
