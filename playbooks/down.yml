---
# Stop the cluster. With `-e rayrig_purge=true`, also remove all that site.yml added.
- name: Take the cluster down
  hosts: all
  gather_facts: false
  become: false
  become_method: ansible.legacy.any_sudo
  vars:
    ansible_become: null  # Were it set in the inventory, Ray would run as root.
  roles:
    - teardown
