---
- name: Restart atop
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart atop"
    removes: "{{ rayrig_node.prefix }}/run/atop.start"

- name: Restart Netdata
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart netdata"
    removes: "{{ rayrig_node.prefix }}/run/netdata.start"

- name: Restart the psutil sampler
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart psutil"
    removes: "{{ rayrig_node.prefix }}/run/psutil.start"
