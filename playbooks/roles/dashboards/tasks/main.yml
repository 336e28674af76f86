---
- name: Set up Prometheus
  ansible.builtin.include_tasks: prometheus.yml
  when: dashboards_prometheus

- name: Set up Grafana
  ansible.builtin.include_tasks: grafana.yml
  when: dashboards_grafana
