---
# A bundle is a folder of software that one node builds and the others copy over the LAN.
# The roles that include this one set these.

bundle_title: ""  # What progress calls it.
bundle_name: ""  # Nodes that want the same name share one build. Empty: this node wants none.
bundle_link: ""  # Where it appears under the prefix.
bundle_recipe: ""  # A script that fills the folder $root, with $scratch to work in.
bundle_variables: {}  # The recipe's variables, files and uploads: see action_plugins/on_node.py.
bundle_files: {}
bundle_uploads: {}
