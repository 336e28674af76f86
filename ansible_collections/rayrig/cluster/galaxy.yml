---
# Ansible finds a collection in any `ansible_collections` folder on Python's path, so pip installs
# this one. It names the playbooks, which stay in the package `playbooks` beside that folder.
namespace: rayrig
name: cluster
version: 0.1.0
description: Bare machines to a Ray cluster, and back.
authors: [rayrig]
readme: README.md
