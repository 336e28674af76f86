---
- name: Route IPv4 through the NAT gateway
  on_node:
    script: nat.sh
    variables:
      first_gateways: "{{ rayrig_nat_gateways.keys() | list }}"
      nat_gateways: "{{ rayrig_nat_gateways.values() | list }}"
      internal: "{{ rayrig_nat_internal }}"
      dry_run: "{{ ansible_check_mode }}"
      client: "{{ rayrig_node.client }}"
  become: true
  check_mode: false
