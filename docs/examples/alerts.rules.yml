# Alerting rules for Prometheus, on the metrics of `sluice status --prometheus`.
groups:
  - name: sluice
    rules:
      - alert: SluiceDiskFull
        expr: increase(sluice_failed_frames_total{cause="no_space"}[15m]) > 0
        annotations:
          summary: Output is being lost, because a disk or a quota is full.
      - alert: SluiceJobStalled
        expr: >
          sluice_context_requests > 0
          and increase(sluice_context_written_bytes_total[2m]) == 0
          and increase(sluice_context_read_bytes_total[2m]) == 0
          and sluice_context_paused == 0
        for: 1m
        annotations:
          summary: "{{ $labels.context }} has requests waiting and makes no progress. Run 'sluice status'."
