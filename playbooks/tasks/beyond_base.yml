---
- name: Install the monitors
  ansible.builtin.import_role: {name: monitors, tasks_from: software}
  tags: [monitors]

- name: Install the libraries
  ansible.builtin.import_role: {name: environment, tasks_from: libraries}
  tags: [environment, libraries]

- name: Install the added packages
  ansible.builtin.import_role: {name: environment, tasks_from: packages}
  tags: [environment, libraries]
