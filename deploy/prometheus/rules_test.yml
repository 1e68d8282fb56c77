# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="curvstream"}', values: 1x120}
      - {series: curvstream_active_incidents, values: 0x120}
      - {series: 'curvstream_alerts_total{severity="high"}', values: 3x120}
      - {series: curvstream_source_connected, values: 1x50 0x2 1x70}
      - {series: curvstream_feed_stalled, values: 0x120}
      - {series: 'curvstream_window_status{status="partial"}', values: 0x30 1x59 0x30}
      - {series: curvstream_window_overdue_seconds, values: 0x120}
      - {series: curvstream_source_backlog, values: 1000000-5000x120}
      - {series: curvstream_flows_total, values: 0+1000x120}
      - {series: curvstream_rejected_records_total, values: 0+5x120}
      - {series: curvstream_late_flows_total, values: 0+5x120}
      - {series: curvstream_stray_flows_total, values: 0x120}
      - {series: 'curvstream_source_dropped_total{reason="no_template"}', values: 0x50 40x70}
      - {series: 'curvstream_outbox_records{sink="webhook"}', values: 0x55 2x5 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: an incident fires while it is open
    interval: 1m
    input_series:
      - {series: 'curvstream_active_incidents{instance="a"}', values: 0x9 1x20 0x10}
    alert_rule_test:
      - eval_time: 25m
        alertname: CurvstreamIncidentActive
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The network's structure has changed. The daemon's page names the hosts.
              runbook: docs/runbook.md#curvstreamincidentactive
      - {eval_time: 35m, alertname: CurvstreamIncidentActive, exp_alerts: []}

  - name: an incident between two scrapes still fires
    interval: 1m
    input_series:
      - {series: curvstream_active_incidents, values: 0x20}
      - {series: 'curvstream_alerts_total{severity="low"}', values: 0x9 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{alertname="CurvstreamIncidentActive"}', value: 1}]

  - name: each trouble raises its own alert, on its own instance
    interval: 1m
    input_series:
      - {series: 'up{job="curvstream", instance="down"}', values: 0x200}
      - {series: 'curvstream_source_connected{instance="cut"}', values: 0x200}
      - {series: 'curvstream_feed_stalled{instance="silent"}', values: 1x200}
      - {series: 'curvstream_window_overdue_seconds{instance="silent"}', values: 0+60x200}
      - {series: 'curvstream_feed_stalled{instance="stuck"}', values: 0x200}
      - {series: 'curvstream_window_overdue_seconds{instance="stuck"}', values: 0+60x200}
      - {series: 'curvstream_window_status{instance="thin", status="partial"}', values: 1x200}
      - {series: 'curvstream_source_backlog{instance="slow"}', values: 1000+1000x200}
      - {series: 'curvstream_flows_total{instance="junk"}', values: 0x200}
      - {series: 'curvstream_rejected_records_total{instance="junk"}', values: 0+10x200}
      - {series: 'curvstream_flows_total{instance="late"}', values: 0+100x200}
      - {series: 'curvstream_late_flows_total{instance="late"}', values: 0+10x200}
      - {series: 'curvstream_stray_flows_total{instance="late"}', values: 0x200}
      - {series: 'curvstream_source_dropped_total{instance="lossy", reason="socket"}', values: 0+1x200}
      - {series: 'curvstream_outbox_records{instance="unheard", sink="webhook"}', values: 1x200}
      - {series: 'curvstream_deliveries_total{instance="refused", sink="webhook", result="refused"}', values: 0x179 1x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 200m
        exp_samples:
          - {labels: '{alertname="CurvstreamDown", instance="down"}', value: 1}
          - {labels: '{alertname="CurvstreamSourceDisconnected", instance="cut"}', value: 1}
          - {labels: '{alertname="CurvstreamFeedStalled", instance="silent"}', value: 1}
          - {labels: '{alertname="CurvstreamWindowsStuck", instance="stuck"}', value: 1}
          - {labels: '{alertname="CurvstreamFeedThin", instance="thin"}', value: 1}
          - {labels: '{alertname="CurvstreamFallingBehind", instance="slow"}', value: 1}
          - {labels: '{alertname="CurvstreamRejectingRecords", instance="junk"}', value: 1}
          - {labels: '{alertname="CurvstreamLateFlows", instance="late"}', value: 1}
          - {labels: '{alertname="CurvstreamLosingRecords", instance="lossy"}', value: 1}
          - {labels: '{alertname="CurvstreamDeliveryFailing", instance="unheard"}', value: 1}
          - {labels: '{alertname="CurvstreamDeliveryFailing", instance="refused"}', value: 1}
