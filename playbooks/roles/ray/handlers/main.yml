---
- name: Restart Ray
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart ray"
    removes: "{{ rayrig_node.prefix }}/run/ray.start"
