---
monitors_software: "{{ rayrig_node.prefix }}/monitors/software"
monitors_libraries: "{{ monitors_software }}/libraries"
