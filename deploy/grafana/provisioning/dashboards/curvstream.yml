apiVersion: 1
providers:
  - name: curvstream
    type: file
    options:
      path: /etc/grafana/dashboards
