---
- name: Name the build that each node wants
  ansible.builtin.set_fact:
    software_wanted: "{{ software_build }}"
    software_plan: {}
    software_failures: {}

- name: Serve the nodes that lack it
  ansible.builtin.import_tasks: plan.yml
