---
rayrig_is_head: "{{ inventory_hostname == rayrig_head_node }}"
rayrig_head_lost: >-
  {{ rayrig_head_node in ansible_play_hosts_all and rayrig_head_node not in ansible_play_hosts }}

# The nodes still in play, and the head even if --limit leaves it out.
rayrig_surveyed: "{{ ([rayrig_head_node] + ansible_play_hosts) | unique }}"
rayrig_surveys: "{{ dict(rayrig_surveyed | zip(rayrig_surveyed | map('extract', hostvars, 'rayrig_node'))) }}"

# In check mode, a bare node stays bare.
rayrig_can_run_modules: "{{ rayrig_node.has_python or not ansible_check_mode }}"

ansible_python_interpreter: "{{ rayrig_node.prefix | default('') }}/env/bin/python"
ansible_remote_tmp: "{{ rayrig_node.prefix | default('') }}/tmp"
ansible_pipelining: true

# Whether ansible-playbook was given -K, whose answer is in no variable.
survey_asked: "{{ lookup('become_password_asked') }}"
