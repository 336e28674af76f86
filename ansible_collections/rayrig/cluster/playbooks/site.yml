---
- name: Bring the cluster up
  ansible.builtin.import_playbook: ../../../../playbooks/site.yml
