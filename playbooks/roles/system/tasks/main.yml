---
# Scripts, since this comes before Python, which may itself need the route or a package.
- name: Say what is lost without sudo
  ansible.builtin.debug:
    msg: >-
      {{ 'Its sudo needs a password (-K)' if rayrig_node.sudo == 'locked' else 'It has no sudo' }},
      so rayrig installs under the home folder. Lost: systemd (supervisord and cron stand in),
      rayrig_apt_packages, rayrig_upgrade, rayrig_nat and the opening of firewalld's ports.
  when: rayrig_node.sudo in ['locked', 'absent'] and not rayrig_node.has_prefix

- name: Change the system as asked
  ansible.builtin.include_tasks:
    file: as_root.yml
    apply: {connection: ansible.builtin.ssh}
  when: rayrig_nat | bool or rayrig_upgrade | bool or rayrig_node.missing_packages != ''

- name: Open Ray's ports to the other nodes
  node_script:
    script: firewall.sh
    variables:
      address: "{{ rayrig_addresses[inventory_hostname] }}"
      peers: "{{ peers }}"
      dry_run: "{{ ansible_check_mode }}"
  vars:
    peers: "{{ rayrig_addresses.values() | reject('==', rayrig_addresses[inventory_hostname]) | list }}"
  connection: ansible.builtin.ssh
  become: true
  check_mode: false
  when: rayrig_node.has_firewalld and rayrig_node.sudo == 'works' and peers != []
