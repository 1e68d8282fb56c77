groups:
  - name: curvstream
    rules:
      - alert: CurvstreamIncidentActive
        expr: |
          # The second part keeps an incident that opened and closed between two scrapes.
          curvstream_active_incidents > 0
            or sum without (severity) (increase(curvstream_alerts_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The network's structure has changed. The daemon's page names the hosts.
          runbook: docs/runbook.md#curvstreamincidentactive

      - alert: CurvstreamDown
        expr: up{job="curvstream"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: curvstream does not answer, so nothing is being watched.
          runbook: docs/runbook.md#curvstreamdown

      - alert: CurvstreamSourceDisconnected
        expr: curvstream_source_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Kafka topic cannot be reached, or no file matches.
          runbook: docs/runbook.md#curvstreamsourcedisconnected

      - alert: CurvstreamFeedStalled
        expr: curvstream_feed_stalled == 1
        labels: {severity: warning}
        annotations:
          summary: Flows have stopped coming.
          runbook: docs/runbook.md#curvstreamfeedstalled

      - alert: CurvstreamFeedThin
        expr: curvstream_window_status{status="partial"} == 1
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: Far fewer flows than usual are coming, so windows are not being judged.
          runbook: docs/runbook.md#curvstreamfeedthin

      - alert: CurvstreamWindowsStuck
        expr: curvstream_window_overdue_seconds > 1800 and curvstream_feed_stalled == 0
        labels: {severity: warning}
        annotations:
          summary: Flows are coming, but no window closes.
          runbook: docs/runbook.md#curvstreamwindowsstuck

      - alert: CurvstreamFallingBehind
        expr: |
          # The least backlog of ten minutes, since a daemon that keeps up sees bursts too.
          min_over_time(curvstream_source_backlog[10m]) > min_over_time(curvstream_source_backlog[10m] offset 10m)
        for: 40m
        labels: {severity: warning}
        annotations:
          summary: The feed comes faster than it is read.
          runbook: docs/runbook.md#curvstreamfallingbehind

      - alert: CurvstreamRejectingRecords
        expr: rate(curvstream_rejected_records_total[15m]) > 0.1 * rate(curvstream_flows_total[15m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many records cannot be read.
          runbook: docs/runbook.md#curvstreamrejectingrecords

      - alert: CurvstreamLateFlows
        expr: |
          rate(curvstream_late_flows_total[1h]) + rate(curvstream_stray_flows_total[1h])
            > 0.05 * rate(curvstream_flows_total[1h])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many flows come too late for their window, or have a wrong date.
          runbook: docs/runbook.md#curvstreamlateflows

      - alert: CurvstreamLosingRecords
        expr: rate(curvstream_source_dropped_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Part of the feed is lost before it is read ({{ $labels.reason }}).
          runbook: docs/runbook.md#curvstreamlosingrecords

      - alert: CurvstreamDeliveryFailing
        expr: |
          curvstream_outbox_records > 0
            or sum without (result) (increase(curvstream_deliveries_total{result="refused"}[1h])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Results are not reaching {{ $labels.sink }}.
          runbook: docs/runbook.md#curvstreamdeliveryfailing
