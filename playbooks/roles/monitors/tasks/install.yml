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

- name: Install the atop command
  ansible.builtin.template:
    src: atop.j2
    dest: "{{ rayrig_node.prefix }}/bin/atop"
    mode: "0755"
  when: rayrig_can_run_modules
