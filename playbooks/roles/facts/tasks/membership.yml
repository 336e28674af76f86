---
- name: Choose the nodes and the head
  ansible.builtin.set_fact:
    rayrig_nodes: "{{ membership.nodes }}"
    rayrig_head_node: "{{ membership.head }}"
  vars:
    # In the order of the file. `groups.all` has the hosts of nested groups last.
    membership: "{{ hostvars | map('extract', hostvars) | cluster_membership }}"
  run_once: true

- name: Leave out jump hosts and this machine
  ansible.builtin.meta: end_host
  when: inventory_hostname not in rayrig_nodes
