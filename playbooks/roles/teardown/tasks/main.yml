---
# All in scripts, so that it also works where the environment's Python is damaged or gone.
- name: Find the nodes among the hosts
  ansible.builtin.import_role:
    name: facts
    tasks_from: membership

- name: Gather each node's facts
  ansible.builtin.import_role:
    name: facts
    tasks_from: gather

- name: Undo what took root
  when: rayrig_node.has_units or (rayrig_node.changed_system and rayrig_purge | bool)
  block:
    - name: Check for sudo
      ansible.builtin.fail:
        msg: It was set up with sudo, so this needs sudo too. Give its password with -K.
      when: rayrig_node.sudo != 'works'

    - name: Undo the changes to the system
      node_script:
        script: undo-system.sh
        uploads:
          packages.sh: >-
            {{ role_path }}/../system/files/{{ 'dnf' if rayrig_node.package_manager == 'dnf' else 'apt' }}.sh
        variables:
          has_units: "{{ rayrig_node.has_units }}"
          purge: "{{ rayrig_purge | bool }}"
      become: true

- name: Stop the services
  node_script:
    script: stop.sh

- name: Delete the prefix
  node_script:
    script: purge.sh
    variables:
      owner: "{{ rayrig_node.owner }}"
      home: "{{ rayrig_node.home }}"
  become: "{{ rayrig_node.parent_needs_root and rayrig_node.sudo == 'works' }}"
  when: rayrig_purge | bool and rayrig_node.has_prefix
