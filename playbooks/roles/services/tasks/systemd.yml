---
- name: Remove what supervisord had, if the node used it before
  on_node:
    agent: install
    arguments:
      role: services

- name: Set up systemd
  when: rayrig_node.sudo == 'works' and rayrig_can_run_modules
  become: true
  environment:
    PYTHONDONTWRITEBYTECODE: "1"  # The login user could not delete what root left.
  block:
    - name: Describe the services to systemd
      ansible.builtin.template:
        src: rayrig@.service.j2
        dest: /etc/systemd/system/rayrig@.service
        mode: "0644"
      register: services_unit

    - name: Start the services, now and at boot
      ansible.builtin.systemd_service:
        name: rayrig@{{ item }}
        enabled: true
        state: started
        daemon_reload: "{{ services_unit is changed and item == services_names[0] }}"
      loop: "{{ services_names }}"
      when: rayrig_node.has_units or not ansible_check_mode

- name: Say that systemd is out of reach
  ansible.builtin.debug:
    msg: Its services belong to systemd, so starting one that is stopped takes the sudo password (-K).
  when: rayrig_node.sudo != 'works'
