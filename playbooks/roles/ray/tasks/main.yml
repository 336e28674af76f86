---
- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Read the cluster's token
  ansible.builtin.slurp:
    src: "{{ ray_head_facts.prefix }}/etc/token"
  delegate_to: "{{ rayrig_head_node }}"
  run_once: true
  no_log: true
  register: ray_stored_token
  when: ray_head_facts.has_token and ray_head_can_run_modules

- name: Make a token if the head has none
  ansible.builtin.set_fact:
    ray_token: >-
      {{ lookup('ansible.builtin.password', '/dev/null', chars=['0123456789abcdef'], length=64)
         if ray_stored_token is skipped else ray_stored_token.content | b64decode }}
  run_once: true
  no_log: true

- name: Share a certificate authority
  ansible.builtin.include_tasks: tls.yml
  when: ray_tls

- name: Set Ray up
  when: rayrig_can_run_modules
  block:
    - name: Install the cluster's token
      ansible.builtin.copy:
        content: "{{ ray_token }}"
        dest: "{{ rayrig_node.prefix }}/etc/token"
        mode: "0600"
      no_log: true
      diff: false
      notify: Restart Ray

    - name: Remove the certificate authority
      ansible.builtin.file:
        path: "{{ rayrig_node.prefix }}/etc/{{ item }}"
        state: absent
      loop: [authority.key, authority.pem]
      when: rayrig_node.has_authority and not ray_tls

    - name: Configure Ray
      ansible.builtin.template:
        src: ray.env.j2
        dest: "{{ rayrig_node.prefix }}/etc/ray.env"
        mode: "0644"
      notify: Restart Ray

    - name: List the nodes that may join
      ansible.builtin.copy:
        content: "{{ rayrig_nodes | sort | to_json }}"
        dest: "{{ rayrig_node.prefix }}/etc/members.json"
        mode: "0644"
      when: rayrig_is_head

    - name: Install Ray's service
      ansible.builtin.template:
        src: ray.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/ray.sh"
        mode: "0755"
      notify: Restart Ray
