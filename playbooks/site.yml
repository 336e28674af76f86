---
# From bare nodes to a verified Ray cluster. The head is the host with `rayrig_head: true`, or in
# the group `head`, or else the first. Each role's defaults/main.yml lists its settings.
- name: Bring the cluster up
  hosts: all
  gather_facts: false
  become: false
  roles:
    - {role: survey, tags: [always]}
    - {role: system, tags: [system]}
    - {role: environment, tags: [environment]}
    - {role: monitors, tags: [monitors]}
    - {role: ray, tags: [ray]}
    - {role: jupyter, tags: [jupyter]}
    - {role: services, tags: [services, environment, monitors, ray, jupyter]}
    - {role: verify, tags: [verify]}
