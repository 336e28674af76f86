---
- name: Provide TensorFlow, JupyterLab and the other libraries
  ansible.builtin.import_role:
    name: software
  vars:
    software_title: the libraries
    software_build: libraries-{{ environment_libraries_hash[:12] }}
    software_link: libraries
    software_recipe: "{{ environment_files }}/libraries.sh"
    software_kept_in: "{{ rayrig_keep_builds }}"
    software_variables:
      cuda: "{{ environment_cuda }}"
    software_uploads:
      base.lock: "{{ environment_files }}/base.lock"
      requirements.lock: "{{ environment_files }}/requirements.lock"
      cuda.lock: "{{ environment_files }}/cuda.lock"
      wheels.sh: "{{ environment_files }}/wheels.sh"
