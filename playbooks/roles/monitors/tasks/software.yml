---
- name: Provide atop and Netdata
  ansible.builtin.import_role:
    name: software
  vars:
    software_title: the monitors
    software_build: >-
      monitors-{{ rayrig_node.system if monitors_system_has_packages else 'any' }}-{{
      rayrig_node.machine }}-{{ (monitors_recipe_files | digest_of_files(monitors_files))[:8] }}
    software_link: monitors/software
    software_recipe: "{{ monitors_files }}/recipe.sh"
    software_variables:
      system_has_packages: "{{ monitors_system_has_packages }}"
      mirror: "{{ rayrig_debian_mirror }}"
    software_uploads:
      from-apt.sh: "{{ monitors_files }}/from-apt.sh"
      debian_packages.py: "{{ monitors_files }}/debian_packages.py"
    software_if_missing: "{{ monitors_if_missing }}"
