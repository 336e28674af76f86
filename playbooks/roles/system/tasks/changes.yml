---
- name: Check for sudo
  ansible.builtin.fail:
    msg: >-
      rayrig_apt_packages, rayrig_upgrade and rayrig_nat need sudo. Give its password with -K,
      or leave them out; rayrig_conda_packages needs no sudo.
  when: rayrig_node.sudo != 'works'

- name: Enable the Virtual Wall's NAT
  ansible.builtin.include_role:
    name: nat
  when: rayrig_nat | bool

- name: Upgrade the system's packages
  ansible.builtin.include_role:
    name: upgrade
  when: rayrig_upgrade | bool

- name: Install system packages
  on_node:
    script: install.sh
    uploads: {apt.sh: apt.sh}
    variables:
      packages: "{{ rayrig_node.missing_packages | split }}"
    downloads: true
  become: true
  when: rayrig_node.missing_packages != ''
