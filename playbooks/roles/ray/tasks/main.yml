---
- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Make the cluster's token
  on_node:
    agent: credentials
    arguments:
      tls: "{{ ray_tls }}"
  delegate_to: "{{ rayrig_head_node }}"
  run_once: true
  no_log: true
  register: ray_credentials

- name: Configure Ray
  on_node:
    agent: install
    arguments:
      role: ray
      files: "{{ ray_files | combine(ray_head_files if rayrig_is_head else {}) }}"
      secrets: "{{ ray_credentials.report.secrets | default({}) }}"
      services:
        ray: "{{ ray_service }}"
