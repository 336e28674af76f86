---
ray_address: "{{ rayrig_addresses[inventory_hostname] }}"
ray_head_address: "{{ rayrig_addresses[rayrig_head_node] }}"
ray_head: "{{ '[%s]' % ray_head_address if ':' in ray_head_address else ray_head_address }}:6379"
ray_tls: "{{ ray_head_address | is_public_address if rayrig_tls == 'auto' else rayrig_tls | bool }}"

# Pinned for firewalls, and since Ray's own range for workers covers Netdata's port.
ray_metrics_port: 6385
ray_ports:
  - --node-manager-port=6380
  - --object-manager-port=6381
  - --runtime-env-agent-port=6382
  - --dashboard-agent-grpc-port=6383
  - --dashboard-agent-listen-port=6384
  - --metrics-export-port={{ ray_metrics_port }}
  - --min-worker-port=20000
  - --max-worker-port=20999
ray_head_options:
  - --head
  - --port=6379
  - --dashboard-host=127.0.0.1
  - --dashboard-port=8265
  - --disable-usage-stats

ray_options: >-
  {{ ray_ports + (ray_head_options if rayrig_is_head else ['--address=' ~ ray_head])
     + rayrig_ray_options }}

ray_head_facts: "{{ hostvars[rayrig_head_node].rayrig_node }}"
ray_head_can_run_modules: "{{ ray_head_facts.python_starts or not ansible_check_mode }}"
