---
# One node builds a folder of software, and the others copy that build over the LAN.
# The roles that include this one set these.

software_title: ""  # What progress calls it.
software_build: ""  # Nodes that want the same name share one build. Empty: this node wants none.
software_link: ""  # Where it appears under the prefix.
software_recipe: ""  # A script that fills the folder $root, with $scratch to work in.
software_kept_in: ""  # A folder on the nodes that keeps packed builds for later reservations.

# If set, a node goes on without software that cannot be built, and this notice says so.
software_if_missing: ""

# Only start the build, and go on. Including the role again waits for it, and makes the copies.
software_in_background: false

# The recipe's variables, files and uploads: see action_plugins/node_script.py.
software_variables: {}
software_files: {}
software_uploads: {}
