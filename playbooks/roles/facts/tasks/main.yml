---
- name: Find the nodes among the hosts
  ansible.builtin.import_tasks: membership.yml

- name: Gather each node's facts
  ansible.builtin.import_tasks: gather.yml

- name: Gather the facts of the head, which --limit left out
  ansible.builtin.include_tasks:
    file: gather.yml
    apply: {tags: [always], run_once: true}
  vars:
    facts_host: "{{ rayrig_head_node }}"
  when: rayrig_head_node not in ansible_play_hosts_all

- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Choose the addresses for Ray, and note whether it has ever run
  ansible.builtin.set_fact:
    rayrig_addresses: "{{ rayrig_facts | choose_addresses(rayrig_head_node) }}"
    rayrig_cluster_is_new: "{{ rayrig_facts.values() | selectattr('has_token') | list == [] }}"
  run_once: true

- name: Leave the workers for a later run
  ansible.builtin.meta: end_host
  when: facts_head_only and not rayrig_is_head

- name: Create the prefix
  node_script:
    script: create-prefix.sh
    variables:
      owner: "{{ rayrig_node.owner }}"
      folders: "{{ rayrig_folders }}"
  connection: ansible.builtin.ssh
  become: "{{ rayrig_node.prefix_needs_root }}"
  when: not (rayrig_node.has_prefix and rayrig_node.has_folders)
