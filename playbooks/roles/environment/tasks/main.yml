---
- name: Provide Python and Ray
  ansible.builtin.import_role:
    name: software
  vars:
    software_title: the environment
    software_build: env-{{ environment_hash[:12] }}
    software_link: env
    software_recipe: "{{ environment_files }}/base.sh"
    software_kept_in: "{{ rayrig_keep_builds }}"
    software_files:
      conda.txt: "{{ lookup('conda_forge', *environment_conda, machine=rayrig_node.machine) }}"
    software_uploads:
      micromamba: "{{ lookup('conda_forge', machine=rayrig_node.machine) }}"
      base.lock: "{{ environment_files }}/base.lock"
      requirements.lock: "{{ environment_files }}/requirements.lock"
      wheels.sh: "{{ environment_files }}/wheels.sh"

- name: Say that a GPU lacks its driver
  ansible.builtin.debug:
    msg: >-
      It has an NVIDIA card with no driver, so it gets no CUDA and no row that asks for a GPU.
      Install NVIDIA's driver, until `nvidia-smi` lists the card, and run `rayrig up` again.
  when: rayrig_node.has_gpu_card and not rayrig_node.has_gpu and rayrig_cuda == 'auto'

- name: Say that a dry run cannot look further
  ansible.builtin.debug:
    msg: It has no Python yet, so its configuration and services are not listed. All would be new.
  when: not rayrig_can_run_modules

- name: Install rayrig's commands
  when: rayrig_can_run_modules
  block:
    - name: Install in-env
      ansible.builtin.template:
        src: in-env.j2
        dest: "{{ rayrig_node.prefix }}/bin/in-env"
        mode: "0755"

    - name: Install the node agent
      ansible.builtin.copy:
        src: "{{ lookup('agent_program') }}"
        dest: "{{ rayrig_agent }}"
        mode: "0755"

    - name: Remove the agent of release 0.1.0
      ansible.builtin.file:
        path: "{{ rayrig_node.prefix }}/{{ item }}"
        state: absent
      loop: [state/installed, lib/rayrig_node]
      when: rayrig_node.has_old_agent
