---
- name: Stop if the head is lost
  ansible.builtin.meta: end_play
  when: rayrig_head_lost

- name: Plan a round of building and copying
  ansible.builtin.set_fact:
    bundle_round: "{{ wanted | plan_round(held, bundle_round) }}"
  vars:
    nodes: "{{ rayrig_surveyed | select('in', ansible_play_hosts) }}"
    wanted: "{{ dict(nodes | zip(nodes | map('extract', hostvars, 'bundle_wanted'))) }}"
    held: "{{ dict(rayrig_surveyed | zip(rayrig_surveys.values() | map(attribute='bundles') | map('split'))) }}"
  run_once: true

- name: Carry out the round
  ansible.builtin.include_tasks: round.yml
  when: bundle_round.busy
