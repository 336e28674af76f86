---
- name: Provide atop and Netdata
  ansible.builtin.import_role:
    name: software
  vars:
    software_title: the monitors
    software_build: >-
      monitors-{{ rayrig_node.system }}-{{ rayrig_node.machine }}-{{
      (lookup('ansible.builtin.file', software_recipe) | hash('sha256'))[:8] }}
    software_link: monitors/software
    software_recipe: "{{ playbook_dir }}/roles/monitors/files/recipe.sh"
