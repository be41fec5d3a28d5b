apiVersion: 1
providers:
  - name: oddwire
    type: file
    options:
      path: /etc/grafana/dashboards
