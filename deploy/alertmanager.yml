route:
  receiver: operators
  # Each incident is its own notification.
  group_by: [alertname, instance, incident]
  # Keep this under a minute: a short incident fires for only that long.
  group_wait: 10s

receivers:
  - name: operators
    webhook_configs:
      # Put your own receiver here.
      - url: http://127.0.0.1:5001/

inhibit_rules:
  # The daemon's own alert (--alertmanager) names the hosts, so Prometheus's adds nothing to it.
  - source_matchers: [alertname = CurvstreamIncident]
    target_matchers: [alertname = CurvstreamIncidentActive]
  - source_matchers: [alertname = CurvstreamSourceDisconnected]
    target_matchers: [alertname = CurvstreamFeedStalled]
    equal: [instance]
