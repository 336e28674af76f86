---
# Needed only if your name at Grid'5000 is not the one on this machine. The gateway gets it too.
ansible_user: alice
