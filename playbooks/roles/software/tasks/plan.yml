---
- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Plan who builds and who copies next
  ansible.builtin.set_fact:
    software_plan: "{{ wanted | plan_distribution(held, software_plan, failed) }}"
    software_failures: "{{ software_failures | combine(dict(unlucky | map(attribute='software_wanted') | zip(causes))) }}"
  vars:
    builders: "{{ software_plan.builders | default([]) | map('extract', hostvars) }}"
    unlucky: "{{ builders | selectattr('software_built.report.failure', 'defined') }}"
    failed: "{{ unlucky | map(attribute='inventory_hostname') }}"
    causes: "{{ unlucky | map(attribute='software_built.report.failure') }}"
    nodes: "{{ rayrig_facts | select('in', ansible_play_hosts) }}"
    wanted: "{{ dict(nodes | zip(nodes | map('extract', hostvars, 'software_wanted'))) }}"
    held: "{{ dict(rayrig_facts | zip(rayrig_facts.values() | map(attribute='builds') | map('split'))) }}"
  run_once: true

- name: Carry out the plan
  ansible.builtin.include_tasks:
    file: build_or_copy.yml
    apply: {connection: ansible.builtin.ssh}
  when: software_plan.busy
