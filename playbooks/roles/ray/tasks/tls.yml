---
# With the authority's key, each node signs a certificate for its own address when Ray starts.
- name: Have the head's certificate authority
  delegate_to: "{{ rayrig_head_node }}"
  run_once: true
  block:
    - name: Create the certificate authority
      ansible.builtin.command:
        cmd: >-
          {{ ray_head_facts.prefix }}/env/bin/openssl req -x509 -nodes -days 3650 -config /dev/null
          -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj '/CN=rayrig cluster'
          -addext basicConstraints=critical,CA:TRUE -out authority.pem -keyout authority.key
        chdir: "{{ ray_head_facts.prefix }}/etc"
      changed_when: true
      when: not ray_head_facts.has_authority and not ansible_check_mode

    - name: Read the certificate authority
      ansible.builtin.slurp:
        src: "{{ ray_head_facts.prefix }}/etc/{{ item }}"
      loop: [authority.pem, authority.key]
      no_log: true
      register: ray_authority
      when: not ansible_check_mode or (ray_head_facts.has_authority and ray_head_facts.python_starts)

- name: Install the certificate authority
  ansible.builtin.copy:
    content: "{{ item.content | default('') | b64decode }}"
    dest: "{{ rayrig_node.prefix }}/etc/{{ item.item }}"
    mode: "0600"
  loop: "{{ ray_authority.results }}"
  no_log: true
  diff: false
  notify: Restart Ray
  when: rayrig_can_run_modules
