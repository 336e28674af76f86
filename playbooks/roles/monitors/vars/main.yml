---
monitors_software: "{{ rayrig_node.prefix }}/monitors/software"
monitors_files: "{{ playbook_dir }}/roles/monitors/files"
monitors_recipe_files: [recipe.sh, from-apt.sh, debian_packages.py]

# These have both packages, in versions that read our netdata.conf. All others get Debian 12's.
monitors_system_has_packages: >-
  {{ rayrig_node.package_manager == 'apt' and rayrig_node.system in
     ['debian-11', 'debian-12', 'ubuntu-20.04', 'ubuntu-22.04', 'ubuntu-24.04'] }}
