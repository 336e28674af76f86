---
- name: Provide the added packages
  ansible.builtin.import_role:
    name: software
  vars:
    software_title: the added packages
    software_build: "{{ 'packages-' ~ environment_extras_hash[:12] if environment_extras else '' }}"
    software_link: packages
    software_recipe: "{{ environment_files }}/packages.sh"
    software_files:
      extras.txt: "{{ environment_extras }}"
    software_uploads:
      wheels.sh: "{{ environment_files }}/wheels.sh"

- name: Remove packages that are no longer listed
  ansible.builtin.file:
    path: "{{ rayrig_node.prefix }}/{{ item }}"
    state: absent
  loop: [packages, "bundles/{{ rayrig_node.builds | regex_search('packages-[0-9a-f]+') }}"]
  when: rayrig_can_run_modules and not environment_extras and 'packages-' in rayrig_node.builds
