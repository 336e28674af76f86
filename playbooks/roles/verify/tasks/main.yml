---
- name: Check that the cluster works
  when: not ansible_check_mode
  block:
    - name: Wait for Ray's head and the monitors
      ansible.builtin.command: "{{ rayrig_agent }} wait {{ rayrig_start_seconds | int }}"
      changed_when: false
      when: rayrig_is_head

    - name: Stop if the head is lost
      ansible.builtin.meta: end_play
      when: rayrig_head_lost

    - name: Wait for Ray and the monitors
      ansible.builtin.command:
        argv: ["{{ rayrig_agent }}", wait, "{{ rayrig_start_seconds | int }}", "{{ rayrig_head_node }}"]
      changed_when: false
      when: not rayrig_is_head

    - name: Run a task on every node
      ansible.builtin.command:
        cmd: "{{ hostvars[rayrig_head_node].rayrig_node.prefix }}/bin/rayrig-node probe -"
        stdin: "{{ {'nodes': ansible_play_hosts, 'seconds': rayrig_start_seconds | int} | to_json }}"
      delegate_to: "{{ rayrig_head_node }}"
      run_once: true
      changed_when: false
      register: verify_probe

    - name: Check that the node ran its task
      ansible.builtin.fail:
        msg: "{{ failures[inventory_hostname] }}"
      vars:
        failures: "{{ (verify_probe.stdout | from_json).task_failures }}"
      when: inventory_hostname in failures

    - name: Record the node's state, for later health checks to compare
      ansible.builtin.command:
        cmd: "{{ rayrig_agent }} record -"
        stdin: "{{ expected | to_json }}"
      vars:
        expected:
          digest: "{{ verify_digest }}"
          folders: "{{ rayrig_folders }}"
          packages: "{{ rayrig_apt_packages }}"
          base_only: "{{ 'libraries' in ansible_skip_tags }}"
          boot: "{{ rayrig_node.boot }}"
      changed_when: false
