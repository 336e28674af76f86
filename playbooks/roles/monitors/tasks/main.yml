---
- name: Provide atop and Netdata
  ansible.builtin.import_role:
    name: bundle
  vars:
    bundle_title: the monitors
    bundle_name: >-
      monitors-{{ rayrig_node.system }}-{{ rayrig_node.machine }}-{{
      (lookup('ansible.builtin.file', bundle_recipe) | hash('sha256'))[:8] }}
    bundle_link: monitors/software
    bundle_recipe: "{{ playbook_dir }}/roles/monitors/files/recipe.sh"

- name: Configure the monitors
  on_node:
    agent: install
    arguments:
      role: monitors
      files:
        bin/atop: "{{ lookup('ansible.builtin.template', 'atop.j2') }}"
        etc/netdata/netdata.conf: "{{ lookup('ansible.builtin.template', 'netdata.conf.j2') }}"
        etc/netdata/.opt-out-from-anonymous-statistics: ""
        etc/netdata/plugins/gpu.plugin: "{{ lookup('ansible.builtin.file', 'gpu.plugin') }}"
        monitors/netdata/cloud.d/cloud.conf: "[global]\nenabled = no\n"
      folders: [monitors/atop, monitors/netdata/cache, monitors/netdata/lock]
      services: "{{ monitors_services }}"
