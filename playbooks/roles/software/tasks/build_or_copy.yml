---
- name: Give up on {{ software_title }}
  ansible.builtin.fail:
    msg: Other nodes failed to build it, so there is none to copy.
  when: inventory_hostname in software_plan.given_up

- name: Build {{ software_title }}
  node_script:
    script: build.sh
    variables: "{{ software_variables | combine({'name': software_wanted, 'link': software_link}) }}"
    files: "{{ {} if ansible_check_mode else software_files }}"
    uploads: "{{ {} if ansible_check_mode else software_uploads | combine(scripts) }}"
    downloads: true
  vars:
    scripts: {recipe.sh: "{{ software_recipe }}", common.sh: common.sh, manifest.sh: manifest.sh}
  when: inventory_hostname in software_plan.builders

- name: Copy the build from a node that has it
  when: inventory_hostname in software_plan.copies
  vars:
    copy: "{{ software_plan.copies[inventory_hostname] | default({'source': inventory_hostname}) }}"
    source_prefix: "{{ hostvars[copy.source].rayrig_node.prefix }}"
    source_address: "{{ rayrig_addresses[copy.source] }}"
  block:
    - name: Find a copy of {{ software_title }}
      ansible.builtin.command:
        argv:
          - "{{ source_prefix }}/env/bin/python"
          - -I
          - "-"
          - "{{ source_prefix }}/bundles/{{ software_wanted }}"
          - "{{ source_address }}"
          - "{{ copy.port }}"
        stdin: "{{ lookup('ansible.builtin.file', 'send.py') }}"
      delegate_to: "{{ copy.source }}"
      register: software_offer
      changed_when: false
      when: not ansible_check_mode

    - name: Copy {{ software_title }}
      node_script:
        script: fetch.sh
        variables: "{{ software_offer.stdout | default('{}') | from_json | combine(wish) }}"
        uploads: {common.sh: common.sh, manifest.sh: manifest.sh}
      vars:
        wish:
          name: "{{ software_wanted }}"
          link: "{{ software_link }}"
          source: "{{ copy.source }}"
          address: "{{ source_address }}"
          port: "{{ copy.port }}"

- name: Go on with the nodes that still lack it
  ansible.builtin.include_tasks: plan.yml
