---
- name: Provide Grafana
  ansible.builtin.include_role:
    name: software
    apply: {tags: [dashboards]}
  vars:
    software_title: Grafana
    software_build: "{{ 'grafana-' ~ (dashboards_grafana_url | hash('sha256'))[:8] if rayrig_is_head else '' }}"
    software_link: grafana/software
    software_recipe: "{{ playbook_dir }}/roles/dashboards/files/grafana.sh"
    software_variables:
      url: "{{ dashboards_grafana_url }}"

- name: Have the head serve the dashboard
  when: rayrig_is_head and rayrig_can_run_modules
  block:
    - name: Create Grafana's folders
      ansible.builtin.file:
        path: "{{ rayrig_node.prefix }}/etc/grafana/{{ item }}"
        state: directory
        mode: "0755"
      loop: [boards, dashboards, datasources]

    - name: Configure Grafana
      ansible.builtin.template:
        src: "{{ item.src }}"
        dest: "{{ rayrig_node.prefix }}/etc/grafana/{{ item.dest }}"
        mode: "0644"
      loop:
        - {src: grafana.ini.j2, dest: grafana.ini}
        - {src: datasource.yml.j2, dest: datasources/prometheus.yml}
        - {src: provider.yml.j2, dest: dashboards/rayrig.yml}
        - {src: dashboard.json.j2, dest: boards/rayrig.json}
      notify: Restart Grafana

    - name: Install Grafana's service
      ansible.builtin.template:
        src: grafana.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/grafana.sh"
        mode: "0755"
      notify: Restart Grafana
