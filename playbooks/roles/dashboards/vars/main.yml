---
# The head's settings count for every node, since each has to offer its metrics.
dashboards_head: "{{ hostvars[rayrig_head_node] }}"
dashboards_grafana: "{{ dashboards_head.rayrig_grafana | default(rayrig_grafana) | bool }}"
dashboards_prometheus: >-
  {{ dashboards_grafana or dashboards_head.rayrig_prometheus | default(rayrig_prometheus) | bool }}

dashboards_relay_port: 6386
dashboards_grafana_url: >-
  {{ rayrig_grafana_archive | replace('ARCH', 'arm64' if rayrig_node.machine == 'aarch64' else 'amd64') }}

# This node's share of the services.
dashboards_services: >-
  {{ (['relay'] if dashboards_prometheus else [])
     + (['prometheus'] if dashboards_prometheus and rayrig_is_head else [])
     + (['grafana'] if dashboards_grafana and rayrig_is_head else []) }}

# Title, unit, query and legend. Netdata draws what is sent or written as negative.
dashboards_panels:
  - [Finished, percentunit, rayrig_sweep_finished_trials / rayrig_sweep_trials, folder]
  - [Failed trials, none, rayrig_sweep_failed_trials, folder]
  - [Running trials, none, rayrig_running_trials, node]
  - [Cores that Ray has handed out, none, 'sum by (node) (ray_resources{Name="CPU",State="USED"})', node]
  - [CPU, percent, 'sum by (node) (netdata_system_cpu_percentage_average{dimension!~"idle|iowait"})', node]
  - [Memory, mbytes, 'netdata_system_ram_MiB_average{dimension="used"}', node]
  - [Network, Kbits, sum by (node) (abs(netdata_system_net_kilobits_persec_average)), node]
  - [Disks, KiBs, sum by (node) (abs(netdata_system_io_KiB_persec_average)), node]
  - [GPUs, percent, avg by (node) (netdata_gpu_busy_percentage_average), node]
  - [Nodes that answer, none, 'up{job="netdata"}', node]
