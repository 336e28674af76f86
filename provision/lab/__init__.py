"""Bare rehearsal nodes on this machine: real SSH servers in namespaces of their own."""
