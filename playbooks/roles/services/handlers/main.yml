---
- name: Stop supervisord, to start it afresh
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart supervisord"
    removes: "{{ rayrig_node.prefix }}/run/supervisord.start"
