"""`up` and `down`: check the nodes' health, and run the playbooks where something differs."""
