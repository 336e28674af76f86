---
- name: Provide the Python environment
  ansible.builtin.import_role:
    name: bundle
  vars:
    bundle_title: the environment
    bundle_name: env-{{ environment_hash[:12] }}
    bundle_link: env
    bundle_recipe: "{{ environment_files }}/recipe.sh"
    bundle_variables:
      cuda: "{{ environment_cuda }}"
    bundle_files:
      conda.txt: "{{ lookup('conda_forge', *environment_conda, machine=rayrig_node.machine) }}"
      extras.txt: "{{ environment_extras }}"
    bundle_uploads:
      micromamba: "{{ lookup('conda_forge', machine=rayrig_node.machine) }}"
      requirements.lock: "{{ environment_files }}/requirements.lock"
      cuda.lock: "{{ environment_files }}/cuda.lock"

- name: Say that a GPU lacks its driver
  ansible.builtin.debug:
    msg: >-
      It has an NVIDIA card with no driver, so it gets no CUDA and no row that asks for a GPU.
      Install NVIDIA's driver, until `nvidia-smi` lists the card, and run `rayrig up` again.
  when: rayrig_node.has_gpu_card and not rayrig_node.has_gpu and rayrig_cuda == 'auto'

- name: Install the node agent
  on_node:
    agent: install
    arguments:
      role: environment
      files: "{{ lookup('agent_files') | combine(commands) }}"
      folders: [sweeps, on-start, logs, run, tmp]
  vars:
    commands:
      bin/in-env: "{{ lookup('ansible.builtin.template', 'in-env.j2') }}"
      bin/rayrig-node: "{{ lookup('ansible.builtin.template', 'rayrig-node.j2') }}"
