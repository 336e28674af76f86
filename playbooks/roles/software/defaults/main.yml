---
# One node builds a folder of software, and the others copy that build over the LAN.
# The roles that include this one set these.

software_title: ""  # What progress calls it.
software_build: ""  # Nodes that want the same name share one build. Empty: this node wants none.
software_link: ""  # Where it appears under the prefix.
software_recipe: ""  # A script that fills the folder $root, with $scratch to work in.

# The recipe's variables, files and uploads: see action_plugins/node_script.py.
software_variables: {}
software_files: {}
software_uploads: {}
