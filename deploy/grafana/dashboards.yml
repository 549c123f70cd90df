apiVersion: 1
providers:
  - name: pointserve
    options:
      path: /etc/grafana/dashboards
