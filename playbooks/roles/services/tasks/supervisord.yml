---
- name: Configure supervisord
  ansible.builtin.template:
    src: supervisord.conf.j2
    dest: "{{ rayrig_node.prefix }}/etc/supervisord.conf"
    mode: "0644"
  notify: Stop supervisord, to start it afresh

- name: Install supervisord's service
  ansible.builtin.template:
    src: supervisord.sh.j2
    dest: "{{ rayrig_node.prefix }}/etc/services/supervisord.sh"
    mode: "0755"
  notify: Stop supervisord, to start it afresh

- name: Restart what has changed
  ansible.builtin.import_tasks: restart.yml

- name: Start supervisord
  ansible.builtin.shell:
    cmd: setsid --fork {{ rayrig_agent }} run supervisord </dev/null >/dev/null 2>&1
    removes: "{{ rayrig_agent }}"
  when: not services_health.supervisord_runs

- name: Start supervisord at boot
  ansible.builtin.cron:
    name: rayrig
    special_time: reboot
    job: "{{ rayrig_agent }} run supervisord"
  when: rayrig_node.boot == 'cron'

- name: Say that the services will not survive a reboot
  ansible.builtin.debug:
    msg: With neither cron nor the use of systemd, its services need `rayrig up` after a reboot.
  when: rayrig_node.boot == 'none'
