---
- name: Restart the services that were notified
  ansible.builtin.meta: flush_handlers

# No handler knows of a monitor that hangs, or of a change by an `up` that was interrupted.
- name: Check the services
  ansible.builtin.command: "{{ rayrig_agent }} check_services"
  check_mode: false
  changed_when: false
  failed_when: services_check.rc != 0 and not ansible_check_mode  # The agent may be yet to come.
  register: services_check

- name: Restart stale services
  ansible.builtin.command:
    cmd: "{{ rayrig_agent }} restart {{ item }}"
    removes: "{{ rayrig_node.prefix }}/run/{{ item }}.start"
  loop: "{{ services_health.stale }}"
