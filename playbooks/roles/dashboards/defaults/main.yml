---
# Whether the head runs Prometheus, which scrapes Ray, Netdata and the sweeps' progress.
rayrig_prometheus: false
rayrig_prometheus_port: 9090
rayrig_prometheus_megabytes: 1024

# Whether it also runs Grafana, with a dashboard of those. This implies Prometheus.
rayrig_grafana: false
rayrig_grafana_port: 3000

# Neither Debian nor conda-forge packages Grafana, so it comes from its makers. Name a mirror here,
# or a file:// address on the head. ARCH becomes amd64 or arm64.
rayrig_grafana_archive: https://dl.grafana.com/oss/release/grafana-12.1.1.linux-ARCH.tar.gz
