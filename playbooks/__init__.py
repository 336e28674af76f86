"""The Ansible playbooks. A package only so that they can be found once installed."""
