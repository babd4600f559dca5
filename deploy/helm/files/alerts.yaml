# A plain Prometheus rule file. Every controller replica reports each object, hence the max.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastControllerDown
        expr: absent(holdfast_temporal_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Holdfast controller is being scraped.
      - alert: HoldfastTemporalUnavailable
        expr: min(holdfast_temporal_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Holdfast cannot reach Temporal, so no run starts.
      - alert: HoldfastNoWorker
        expr: count(max by (kind, namespace, name) (holdfast_status_since_seconds{reason="WaitingForWorker"}) < time() - 900) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects have waited over 15 minutes for a worker."
      - alert: HoldfastObjectStalled
        expr: max by (kind, namespace, name) (holdfast_status_since_seconds{phase="Stalled"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is stalled; holdfast why gives the cause."
      - alert: HoldfastObjectBlocked
        expr: >-
          max by (kind, namespace, name, reason)
          (holdfast_status_since_seconds{reason=~"StackLocked|EarlierAttemptRunning|WaitingForDependents"}) < time() - 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has said {{ $labels.reason }} for over an hour."
      - alert: HoldfastRolloutFailed
        expr: max by (namespace, name, strategy) (holdfast_rollout_failed)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The rollout {{ $labels.namespace }}/{{ $labels.name }} has failed; holdfast rollout status gives the cause."
      - alert: HoldfastRolloutStuck
        expr: >-
          max by (namespace, name, phase) (holdfast_rollout_phase_since_seconds{phase="Stuck"}) < time() - 600
          or max by (namespace, name, phase) (holdfast_rollout_phase_since_seconds{phase="Initializing"}) < time() - 3600
        labels: {severity: warning}
        annotations:
          summary: "The rollout {{ $labels.namespace }}/{{ $labels.name }} is {{ $labels.phase }}; holdfast rollout status gives the cause."
      - alert: HoldfastRolloutAwaitsApproval
        expr: max by (namespace, name, stage, when) (holdfast_rollout_approval_since_seconds) < time() - 3600
        labels: {severity: info}
        annotations:
          summary: "The rollout {{ $labels.namespace }}/{{ $labels.name }} has waited over an hour for approval at {{ $labels.stage }}."
      - alert: HoldfastInterruptedCreates
        expr: max by (kind, namespace, name) (holdfast_interrupted_creates) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} may have resources that its state lacks."
      - alert: HoldfastResourcesOrphaned
        expr: max(holdfast_orphan_records) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Deleted objects have left resources behind; holdfast orphans lists them.
      - alert: HoldfastSnapshotBudget
        expr: max(holdfast_snapshot_bytes) / max(holdfast_snapshot_budget_bytes) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Snapshots take {{ $value | humanizePercentage }} of their budget; past it, new revisions are not retained for a destroy."
      - alert: HoldfastArchiveBehind
        expr: min(holdfast_archive_outbox_since_seconds) < time() - 600
        labels: {severity: warning}
        annotations:
          summary: Runs' records have waited over 10 minutes for the archive; holdfast doctor gives the cause.
      - alert: HoldfastArchiveWritesFail
        expr: holdfast_archive_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot write to the archive, so logs may be lost; holdfast doctor gives the cause."
      - alert: HoldfastArchiveLosesRecords
        expr: sum(increase(holdfast_archive_dropped_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The archive's outbox is full, so plans and then the oldest records are being dropped.
      - alert: HoldfastLogBudget
        expr: sum(increase(holdfast_log_chunks_deleted_total{cause="failure_over_budget"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The budget of runs' logs is so full that the logs of failures are being deleted.
