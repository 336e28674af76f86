---
- name: Set rayrig_node to the facts of this node, or of facts_host
  vars:
    host: "{{ facts_host | default(inventory_hostname) }}"
    own: "{{ hostvars[host] }}"
  delegate_to: "{{ host }}"
  connection: ansible.builtin.ssh
  check_mode: false
  block:
    - name: Try the sudo password
      node_script:
        script: true.sh
      become: true
      register: facts_password
      when:
        - own.rayrig_sudo | default(rayrig_sudo) | bool
        - >-
          own.ansible_become_password is defined or own.ansible_become_pass is defined
          or lookup('become_password_asked')

    - name: Gather facts
      node_script:
        script: gather.sh
        uploads:
          manifest.sh: "{{ role_path }}/../software/files/manifest.sh"
        variables:
          prefix: "{{ own.rayrig_prefix | default(rayrig_prefix) }}"
          given_address: "{{ own.rayrig_address | default('') }}"
          may_sudo: "{{ own.rayrig_sudo | default(rayrig_sudo) | bool }}"
          has_password: "{{ facts_password is not skipped }}"
          packages: "{{ rayrig_apt_packages | default([]) }}"
          upgrades: "{{ own.rayrig_upgrade | default(false) | bool }}"
          only_looks: "{{ 'teardown' in ansible_play_role_names }}"
          folders: "{{ rayrig_folders }}"
          shared_prefix: "{{ facts_shared_prefix }}"
          will_change: "{{ not ansible_check_mode and host == inventory_hostname }}"
          sets_up: "{{ not ansible_check_mode and 'teardown' not in ansible_play_role_names }}"
      register: facts_gathered

    - name: Remember the facts, and where modules will find Python
      ansible.builtin.set_fact:
        rayrig_node: "{{ facts_gathered.report }}"
        ansible_python_interpreter: "{{ facts_gathered.report.prefix }}/env/bin/python"
        ansible_remote_tmp: "{{ facts_gathered.report.prefix }}/tmp"
      delegate_facts: true
