---
- name: Name the bundle that each node wants
  ansible.builtin.set_fact:
    bundle_wanted: "{{ bundle_name }}"
    bundle_round: {}

- name: Serve the nodes that lack it
  ansible.builtin.import_tasks: plan.yml
