---
- name: Survey a node, which is this one unless survey_host says otherwise
  vars:
    host: "{{ survey_host | default(inventory_hostname) }}"
    own: "{{ hostvars[host] }}"
  delegate_to: "{{ host }}"
  check_mode: false
  block:
    - name: Try the sudo password
      on_node:
        script: nothing.sh
      become: true
      register: survey_password
      when:
        - own.rayrig_sudo | default(rayrig_sudo) | bool
        - own.ansible_become_password is defined or own.ansible_become_pass is defined or survey_asked

    - name: Survey the node
      on_node:
        script: survey.sh
        uploads:
          intact.sh: "{{ role_path }}/../bundle/files/intact.sh"
        variables:
          prefix: "{{ own.rayrig_prefix | default(rayrig_prefix) }}"
          given_address: "{{ own.rayrig_address | default('') }}"
          may_sudo: "{{ own.rayrig_sudo | default(rayrig_sudo) | bool }}"
          has_password: "{{ survey_password is not skipped }}"
          packages: "{{ rayrig_apt_packages | default([]) }}"
          for_all_nodes: "{{ survey_for_all_nodes | default(false) }}"
          will_change: "{{ not ansible_check_mode and host == inventory_hostname }}"
      register: survey_result

    - name: Remember the survey
      ansible.builtin.set_fact:
        rayrig_node: "{{ survey_result.report }}"
      delegate_facts: true
