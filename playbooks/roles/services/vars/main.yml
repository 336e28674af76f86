---
services_supervisor: "{{ 'systemd' if rayrig_node.boot == 'systemd' else 'supervisord' }}"
services_files: >-
  {{ (services_wanted + (['supervisord'] if services_supervisor == 'supervisord' else []))
     | map('regex_replace', '$', '.sh') }}
services_health: >-
  {{ services_check.stdout | from_json if services_check.rc == 0
     else {'stale': [], 'supervisord_runs': true} }}
