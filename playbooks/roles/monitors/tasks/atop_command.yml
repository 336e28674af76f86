---
- name: Install the atop command
  ansible.builtin.template:
    src: atop.j2
    dest: "{{ rayrig_node.prefix }}/bin/atop"
    mode: "0755"
  when: rayrig_can_run_modules
