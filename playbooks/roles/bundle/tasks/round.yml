---
- name: Give up on {{ bundle_title }}
  ansible.builtin.fail:
    msg: Other nodes failed to build it, so there is none to copy.
  when: inventory_hostname in bundle_round.given_up

- name: Build {{ bundle_title }}
  on_node:
    script: build.sh
    variables: "{{ bundle_variables | combine({'name': bundle_wanted, 'link': bundle_link}) }}"
    files: "{{ {} if ansible_check_mode else bundle_files }}"
    uploads: "{{ {} if ansible_check_mode else bundle_uploads | combine(scripts) }}"
    downloads: true
  vars:
    scripts: {recipe.sh: "{{ bundle_recipe }}", bundle.sh: bundle.sh, intact.sh: intact.sh}
  when: inventory_hostname in bundle_round.builders

- name: Copy the bundle from a node that has it
  when: inventory_hostname in bundle_round.copies
  vars:
    copy: "{{ bundle_round.copies[inventory_hostname] | default({'source': inventory_hostname}) }}"
    endpoint:
      address: "{{ rayrig_addresses[copy.source] }}"
      port: "{{ copy.port }}"
  block:
    - name: Find a copy of {{ bundle_title }}
      on_node:
        agent: share
        arguments: "{{ endpoint | combine({'bundle': bundle_wanted}) }}"
      delegate_to: "{{ copy.source }}"
      register: bundle_offer
      when: not ansible_check_mode

    - name: Copy {{ bundle_title }}
      on_node:
        script: fetch.sh
        variables: "{{ endpoint | combine(bundle_offer.report | default({}), bundle) }}"
        uploads: {bundle.sh: bundle.sh, intact.sh: intact.sh}
      vars:
        bundle: {name: "{{ bundle_wanted }}", link: "{{ bundle_link }}", source: "{{ copy.source }}"}

- name: Go on to the next round
  ansible.builtin.include_tasks: plan.yml
