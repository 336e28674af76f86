---
- name: Take the cluster down
  ansible.builtin.import_playbook: ../../../../playbooks/down.yml
