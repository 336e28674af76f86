---
- name: Check for sudo
  ansible.builtin.fail:
    msg: >-
      rayrig_apt_packages, rayrig_upgrade and rayrig_nat need sudo. Give its password with -K,
      or leave them out; rayrig_conda_packages needs no sudo.
  when: rayrig_node.sudo != 'works'

- name: Route IPv4 through the NAT gateway
  node_script:
    script: nat.sh
    variables:
      first_gateways: "{{ rayrig_nat_gateways.keys() | list }}"
      nat_gateways: "{{ rayrig_nat_gateways.values() | list }}"
      internal: "{{ rayrig_nat_internal }}"
      dry_run: "{{ ansible_check_mode }}"
      client: "{{ rayrig_node.client }}"
  become: true
  check_mode: false
  when: rayrig_nat | bool

- name: Upgrade the system's packages
  node_script:
    script: upgrade.sh
    uploads: {packages.sh: "{{ rayrig_node.package_manager }}.sh"}
    downloads: true
  become: true
  when: rayrig_upgrade | bool

- name: Install system packages
  node_script:
    script: install.sh
    uploads: {packages.sh: "{{ rayrig_node.package_manager }}.sh"}
    variables:
      packages: "{{ rayrig_node.missing_packages | split }}"
    downloads: true
  become: true
  when: rayrig_node.missing_packages != ''
