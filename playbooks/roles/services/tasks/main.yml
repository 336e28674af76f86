---
- name: Leave the services to systemd, or else to supervisord
  ansible.builtin.include_tasks:
    file: "{{ 'systemd' if rayrig_node.boot == 'systemd' else 'supervisord' }}.yml"

- name: Start the services
  on_node:
    agent: supervise
