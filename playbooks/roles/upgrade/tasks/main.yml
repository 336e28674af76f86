---
- name: Upgrade the system's packages
  on_node:
    script: upgrade.sh
    uploads:
      apt.sh: "{{ role_path }}/../system/files/apt.sh"
    downloads: true
  become: true
