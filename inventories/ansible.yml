# An Ansible inventory in YAML. `ansible-playbook` takes this file as it is.
all:
  vars:
    ansible_user: alice
    # Only where sudo asks for one. A value from `ansible-vault encrypt_string` works too.
    ansible_become_password: "{{ lookup('env', 'SUDO_PASSWORD') }}"
  children:
    head:
      hosts:
        node0:
          ansible_host: 2001:db8::10
          rayrig_address: 10.0.0.10 # Its address on the LAN; else `up` finds it.
    workers:
      hosts:
        node[1:3].example.org:
      vars:
        ansible_ssh_common_args: -J alice@gateway.example.org
