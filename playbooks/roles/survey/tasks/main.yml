---
- name: Find the head
  ansible.builtin.set_fact:
    rayrig_head_node: "{{ groups | head_node(marked) }}"
  vars:
    marked: >-
      {{ groups.all | map('extract', hostvars) | selectattr('rayrig_head', 'defined')
         | selectattr('rayrig_head', 'truthy', convert_bool=true)
         | map(attribute='inventory_hostname') }}
  run_once: true

- name: Look at each node
  ansible.builtin.import_tasks: look.yml

- name: Look at the head, which --limit left out
  ansible.builtin.include_tasks:
    file: look.yml
    apply: {tags: [always], run_once: true}
  vars:
    survey_host: "{{ rayrig_head_node }}"
  when: rayrig_head_node not in ansible_play_hosts_all

- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Choose the addresses for Ray
  ansible.builtin.set_fact:
    rayrig_addresses: "{{ rayrig_surveys | choose_addresses(rayrig_head_node) }}"
  run_once: true

- name: Make the prefix
  on_node:
    script: make-prefix.sh
    variables:
      owner: "{{ rayrig_node.owner }}"
  become: "{{ rayrig_node.prefix_needs_root }}"
  when: not rayrig_node.has_prefix
