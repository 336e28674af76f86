"""Reaching nodes over SSH, with one generated configuration for OpenSSH, Fabric and Ansible."""
