---
- name: Provide Prometheus
  ansible.builtin.include_role:
    name: software
    apply: {tags: [dashboards]}
  vars:
    software_title: Prometheus
    software_build: "{{ 'prometheus-' ~ rayrig_node.machine if rayrig_is_head else '' }}"
    software_link: prometheus/software
    software_recipe: "{{ playbook_dir }}/roles/dashboards/files/prometheus.sh"
    software_files:
      conda.txt: "{{ lookup('conda_forge', 'prometheus>=2.34', machine=rayrig_node.machine) }}"

- name: Have each node offer its metrics
  when: rayrig_can_run_modules
  block:
    - name: Install the metrics relay
      ansible.builtin.copy:
        src: metrics_relay.py
        dest: "{{ rayrig_node.prefix }}/lib/metrics_relay.py"
        mode: "0644"
      notify: Restart the metrics relay

    - name: Install the metrics relay's service
      ansible.builtin.template:
        src: relay.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/relay.sh"
        mode: "0755"
      notify: Restart the metrics relay

- name: Have the head collect them
  when: rayrig_is_head and rayrig_can_run_modules
  block:
    - name: Configure Prometheus
      ansible.builtin.template:
        src: prometheus.yml.j2
        dest: "{{ rayrig_node.prefix }}/etc/prometheus.yml"
        mode: "0644"
      notify: Restart Prometheus

    - name: Install Prometheus's service
      ansible.builtin.template:
        src: prometheus.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/prometheus.sh"
        mode: "0755"
      notify: Restart Prometheus
