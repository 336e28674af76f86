---
- name: Configure JupyterLab
  on_node:
    agent: install
    arguments:
      role: jupyter
      services: "{{ {'jupyter': jupyter_service} if rayrig_is_head and rayrig_jupyter | bool else {} }}"
