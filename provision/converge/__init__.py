"""Bringing nodes to the state that their list asks for: look first, then run the playbooks."""
