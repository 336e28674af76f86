---
- name: Restart JupyterLab
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart jupyter"
    removes: "{{ rayrig_node.prefix }}/run/jupyter.start"
