---
services_names: >-
  {{ ['atop', 'netdata', 'ray'] + (['jupyter'] if rayrig_is_head and rayrig_jupyter | bool else [])
     + dashboards_names }}
