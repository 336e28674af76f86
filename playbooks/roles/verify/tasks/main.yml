---
- name: Check that the cluster works
  when: not ansible_check_mode
  vars:
    settling:
      seconds: "{{ rayrig_start_seconds | int }}"
      head: "{{ rayrig_head_node }}"
  block:
    - name: Wait for Ray's head and the monitors
      on_node: {agent: settle, arguments: "{{ settling }}", in_env: true}
      when: rayrig_is_head

    - name: Stop if the head is lost
      ansible.builtin.meta: end_play
      when: rayrig_head_lost

    - name: Wait for Ray and the monitors
      on_node: {agent: settle, arguments: "{{ settling }}", in_env: true}
      when: not rayrig_is_head

    - name: Run a task on every node
      on_node:
        agent: probe
        arguments:
          nodes: "{{ ansible_play_hosts }}"
          seconds: "{{ settling.seconds }}"
      delegate_to: "{{ rayrig_head_node }}"
      run_once: true
      register: verify_probe

    - name: Check that the node ran its task
      ansible.builtin.fail:
        msg: "{{ verify_probe.report.task_failures[inventory_hostname] }}"
      when: inventory_hostname in verify_probe.report.task_failures

    - name: Note what the node should have
      on_node:
        agent: record
        arguments:
          digest: "{{ verify_digest | default('') }}"
          packages: "{{ rayrig_apt_packages }}"
          boot: "{{ rayrig_node.boot }}"
