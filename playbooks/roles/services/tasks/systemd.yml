---
- name: Remove supervisord's configuration, if the node used it before
  ansible.builtin.file:
    path: "{{ rayrig_node.prefix }}/etc/supervisord.conf"
    state: absent
  when: "'supervisord' in rayrig_node.service_files"

- name: Restart what has changed
  ansible.builtin.import_tasks: restart.yml

- name: Set up systemd
  when: rayrig_node.sudo == 'works'
  connection: ansible.builtin.ssh  # Mitogen knows few of sudo's prompts and options.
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
        daemon_reload: "{{ services_unit is changed and item == services_wanted[0] }}"
      loop: "{{ services_wanted }}"
      when: rayrig_node.has_units or not ansible_check_mode

- name: Say that systemd is out of reach
  ansible.builtin.debug:
    msg: Its services belong to systemd, so starting one that is stopped takes the sudo password (-K).
  when: rayrig_node.sudo != 'works'
