---
- name: Run the services
  when: rayrig_can_run_modules
  block:
    - name: Remove services that are no longer wanted
      ansible.builtin.file:
        path: "{{ rayrig_node.prefix }}/etc/services/{{ item }}"
        state: absent
      loop: "{{ rayrig_node.service_files | split | reject('in', services_files) }}"

    - name: Leave the services to systemd, or else to supervisord
      ansible.builtin.include_tasks: "{{ services_supervisor }}.yml"
