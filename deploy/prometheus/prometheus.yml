# The targets are the Compose stack's. Outside it, use 127.0.0.1:10915 and your own Alertmanager.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: curvstream
    static_configs:
      - targets: ["curvstream:10915"]
