---
- name: Install JupyterLab's service
  ansible.builtin.template:
    src: jupyter.sh.j2
    dest: "{{ rayrig_node.prefix }}/etc/services/jupyter.sh"
    mode: "0755"
  notify: Restart JupyterLab
  when: rayrig_is_head and rayrig_jupyter | bool and rayrig_can_run_modules
