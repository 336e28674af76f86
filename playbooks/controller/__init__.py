"""What the playbooks work out on the controller. The plugins beside this are its adapters."""
