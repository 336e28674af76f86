---
# The programs come with software.yml. Their services wait for them.
- name: Install the atop command
  ansible.builtin.import_tasks: atop_command.yml

- name: Configure the monitors
  when: rayrig_can_run_modules
  block:
    - name: Install atop's service
      ansible.builtin.template:
        src: atop.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/atop.sh"
        mode: "0755"
      notify: Restart atop

    - name: Install Netdata's GPU plugin
      ansible.builtin.copy:
        src: gpu.plugin
        dest: "{{ rayrig_node.prefix }}/etc/netdata/plugins/"
        mode: "0755"
      notify: Restart Netdata

    - name: Configure Netdata
      ansible.builtin.template:
        src: netdata.conf.j2
        dest: "{{ rayrig_node.prefix }}/etc/netdata/netdata.conf"
        mode: "0644"
      notify: Restart Netdata

    - name: Install Netdata's service
      ansible.builtin.template:
        src: netdata.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/netdata.sh"
        mode: "0755"
      notify: Restart Netdata

    - name: Install the psutil sampler's service
      ansible.builtin.template:
        src: psutil.sh.j2
        dest: "{{ rayrig_node.prefix }}/etc/services/psutil.sh"
        mode: "0755"
      notify: Restart the psutil sampler
