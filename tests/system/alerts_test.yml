# For `promtool test rules`. Each job has requests waiting, and only one of them is stalled.
rule_files: [../../docs/examples/alerts.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sluice_failed_frames_total{cause="no_space"}', values: 0+0x5 1+0x30}
      - {series: 'sluice_failed_frames_total{cause="other"}', values: 0+1x35}
    alert_rule_test:
      - {eval_time: 5m, alertname: SluiceDiskFull, exp_alerts: []}
      - eval_time: 7m
        alertname: SluiceDiskFull
        exp_alerts:
          - exp_labels: {cause: no_space}
            exp_annotations: {summary: "Output is being lost, because a disk or a quota is full."}
      - {eval_time: 30m, alertname: SluiceDiskFull, exp_alerts: []}
  - interval: 30s
    input_series:
      - {series: 'sluice_context_requests{context="stalled"}', values: 3+0x12}
      - {series: 'sluice_context_written_bytes_total{context="stalled"}', values: 5+0x12}
      - {series: 'sluice_context_read_bytes_total{context="stalled"}', values: 0+0x12}
      - {series: 'sluice_context_paused{context="stalled"}', values: 0+0x12}
      - {series: 'sluice_context_requests{context="writing"}', values: 3+0x12}
      - {series: 'sluice_context_written_bytes_total{context="writing"}', values: 0+5x12}
      - {series: 'sluice_context_read_bytes_total{context="writing"}', values: 0+0x12}
      - {series: 'sluice_context_paused{context="writing"}', values: 0+0x12}
      - {series: 'sluice_context_requests{context="reading"}', values: 3+0x12}
      - {series: 'sluice_context_written_bytes_total{context="reading"}', values: 5+0x12}
      - {series: 'sluice_context_read_bytes_total{context="reading"}', values: 0+5x12}
      - {series: 'sluice_context_paused{context="reading"}', values: 0+0x12}
      - {series: 'sluice_context_requests{context="paused"}', values: 3+0x12}
      - {series: 'sluice_context_written_bytes_total{context="paused"}', values: 5+0x12}
      - {series: 'sluice_context_read_bytes_total{context="paused"}', values: 0+0x12}
      - {series: 'sluice_context_paused{context="paused"}', values: 1+0x12}
    alert_rule_test:
      - eval_time: 5m
        alertname: SluiceJobStalled
        exp_alerts:
          - exp_labels: {context: stalled}
            exp_annotations: {summary: "stalled has requests waiting and makes no progress. Run 'sluice status'."}
