---
- name: Give up on {{ software_title }}
  ansible.builtin.fail:
    msg: Other nodes failed to build it, so there is none to copy.
  when: inventory_hostname in software_plan.given_up and not software_if_missing

- name: Go without {{ software_title }}
  ansible.builtin.debug:
    msg: >-
      {{ software_if_missing }} The cause:
      {{ software_failures[software_wanted] | default('the nodes that built it were lost.') }}
  when: inventory_hostname in software_plan.given_up

- name: Drop an older build of {{ software_title }}
  node_script:
    script: go-without.sh
    variables: {link: "{{ software_link }}"}
  when: inventory_hostname in software_plan.given_up

- name: Build {{ software_title }}
  node_script:
    script: build.sh
    variables: "{{ software_variables | combine(wish) }}"
    files: "{{ {} if ansible_check_mode else software_files }}"
    uploads: "{{ {} if ansible_check_mode else software_uploads | combine(scripts) }}"
    downloads: true
    background: "{{ software_in_background }}"
  vars:
    wish:
      name: "{{ software_wanted }}"
      link: "{{ software_link }}"
      kept_in: "{{ software_kept_in }}"
      is_optional: "{{ software_if_missing != '' }}"
    scripts: {recipe.sh: "{{ software_recipe }}", common.sh: common.sh, manifest.sh: manifest.sh}
  register: software_built
  when: inventory_hostname in software_plan.builders

- name: Copy the build from a node that has it
  when: inventory_hostname in software_plan.copies and not software_in_background
  vars:
    copy: "{{ software_plan.copies[inventory_hostname] | default({'source': inventory_hostname}) }}"
    wish:
      name: "{{ software_wanted }}"
      link: "{{ software_link }}"
      source: "{{ copy.source }}"
      address: "{{ rayrig_addresses[copy.source] }}"
      port: 6387
      receivers: "{{ copy.receivers | length }}"
  block:
    # The first of a source's receivers asks for them all.
    - name: Find a copy of {{ software_title }}
      node_script:
        script: send.sh
        variables: "{{ wish }}"
        uploads: {common.sh: common.sh, manifest.sh: manifest.sh, send.py: send.py}
      delegate_to: "{{ copy.source }}"
      register: software_offer
      when: inventory_hostname == copy.receivers[0] and not ansible_check_mode

    - name: Copy {{ software_title }}
      node_script:
        script: fetch.sh
        variables: "{{ wish | combine(offer) }}"
        uploads: {common.sh: common.sh, manifest.sh: manifest.sh}
      vars:
        offer: "{{ hostvars[copy.receivers[0]].software_offer.report | default({}) }}"

- name: Go on with the nodes that still lack it
  ansible.builtin.include_tasks: plan.yml
  when: not software_in_background
