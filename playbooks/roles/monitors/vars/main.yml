---
monitors_software: "{{ rayrig_node.prefix }}/monitors/software"
monitors_libraries: "{{ monitors_software }}/libraries"

monitors_services:
  atop:
    command:
      - "{{ rayrig_node.prefix }}/bin/rayrig-node"
      - keep_atop
      - "{{ rayrig_atop_interval }}"
      - "{{ rayrig_atop_megabytes }}"
    environment:
      ATOPACCT: ""  # No process accounting, which is the whole machine's.
    reads: [monitors/software, bin/atop]
  netdata:
    command:
      - "{{ monitors_software }}/usr/sbin/netdata"
      - -D
      - -c
      - "{{ rayrig_node.prefix }}/etc/netdata/netdata.conf"
    environment:
      VIRTUALIZATION: none  # Or it asks cloud metadata addresses what it runs on.
      DISABLE_TELEMETRY: "1"
      LD_LIBRARY_PATH: "{{ monitors_libraries }}"
      NETDATA_PIPENAME: "{{ rayrig_node.prefix }}/run/netdata.socket"
    port: "{{ rayrig_netdata_port }}"
    reads: [monitors/software, etc/netdata/netdata.conf]
