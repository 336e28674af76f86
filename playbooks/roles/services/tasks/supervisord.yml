---
- name: Describe the services to supervisord
  on_node:
    agent: install
    arguments:
      role: services
      files:
        etc/supervisord.conf: "{{ lookup('ansible.builtin.template', 'supervisord.conf.j2') }}"
      services:
        supervisord:
          command:
            - "{{ rayrig_node.prefix }}/env/bin/supervisord"
            - --configuration={{ rayrig_node.prefix }}/etc/supervisord.conf
          reads: [env, etc/supervisord.conf]

- name: Start supervisord at boot
  ansible.builtin.cron:
    name: rayrig
    special_time: reboot
    job: "{{ rayrig_node.prefix }}/bin/rayrig-node run supervisord"
  when: rayrig_node.boot == 'cron' and rayrig_can_run_modules

- name: Say that the services will not survive a reboot
  ansible.builtin.debug:
    msg: With neither cron nor the use of systemd, its services need `rayrig up` after a reboot.
  when: rayrig_node.boot == 'none'
