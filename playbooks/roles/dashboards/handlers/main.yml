---
- name: Restart the metrics relay
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart relay"
    removes: "{{ rayrig_node.prefix }}/run/relay.start"

- name: Restart Prometheus
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart prometheus"
    removes: "{{ rayrig_node.prefix }}/run/prometheus.start"

- name: Restart Grafana
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart grafana"
    removes: "{{ rayrig_node.prefix }}/run/grafana.start"
