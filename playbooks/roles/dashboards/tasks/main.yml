---
- name: Provide Prometheus
  ansible.builtin.include_role:
    name: bundle
    apply: {tags: [dashboards]}
  vars:
    bundle_title: Prometheus
    bundle_name: "{{ 'prometheus-' ~ rayrig_node.machine if rayrig_is_head else '' }}"
    bundle_link: prometheus/software
    bundle_recipe: "{{ playbook_dir }}/roles/dashboards/files/prometheus.sh"
    bundle_files:
      conda.txt: "{{ lookup('conda_forge', 'prometheus>=2.34', machine=rayrig_node.machine) }}"
  when: dashboards_prometheus

- name: Provide Grafana
  ansible.builtin.include_role:
    name: bundle
    apply: {tags: [dashboards]}
  vars:
    bundle_title: Grafana
    bundle_name: "{{ 'grafana-' ~ (dashboards_grafana_url | hash('sha256'))[:8] if rayrig_is_head else '' }}"
    bundle_link: grafana/software
    bundle_recipe: "{{ playbook_dir }}/roles/dashboards/files/grafana.sh"
    bundle_variables:
      url: "{{ dashboards_grafana_url }}"
  when: dashboards_grafana

- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Configure Prometheus and Grafana
  on_node:
    agent: install
    arguments:
      role: dashboards
      files: "{{ dashboards_names | map('extract', dashboards_files) | combine }}"
      services: "{{ dict(dashboards_names | zip(dashboards_names | map('extract', dashboards_services))) }}"
