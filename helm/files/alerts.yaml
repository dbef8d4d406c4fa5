# Prometheus rules for Varve. A cluster is told from others by `namespace` and `job`, and `namespace` may be absent.
# Each `for` outlasts the restart of one node, and a fault of one node has a series of its own. So a rolling
# restart fires nothing, however many nodes it goes through.
groups:
  - name: varve-nodes
    rules:
      - alert: VarveZooKeeperUnreachable
        expr: varve_metadata_connected == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The broker {{ $labels.instance }} cannot reach ZooKeeper, so it creates, loads and moves no topic.
          runbook_url: docs/runbook.md#zookeeper-down

      - alert: VarveNodeDown
        # The second half picks Varve's jobs out of all that Prometheus scrapes.
        expr: up == 0 and on (namespace, job) last_over_time(varve_event_loop_delay_seconds_count[6h])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} gives no metrics: it is down, or waits for ZooKeeper."
          runbook_url: docs/runbook.md#dead-broker

      - alert: VarveNoBroker
        expr: group by (namespace, job) (varve_bookie_full) unless group by (namespace, job) (varve_bundles)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Bookies are running, and no broker is.
          runbook_url: docs/runbook.md#dead-broker

      - alert: VarveBookieDown
        expr: min by (namespace, job, bookie) (varve_bookie_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The bookie {{ $labels.bookie }} is down, so its ledgers have a copy fewer.
          runbook_url: docs/runbook.md#dead-bookie

      - alert: VarveZoneLost
        expr: |
          max by (namespace, job, bookie_zone) (
            min by (namespace, job, bookie_zone, bookie) (varve_bookie_up{bookie_zone!=""})
          ) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Every bookie in the zone {{ $labels.bookie_zone }} is down.
          runbook_url: docs/runbook.md#lost-zone

      - alert: VarveTooFewBookies
        expr: max by (namespace, job) (varve_bookies_lacking{scope="cluster"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Publishes fail, since the cluster's quorums need {{ $value }} more writable bookies.
          runbook_url: docs/runbook.md#too-few-bookies

      - alert: VarveTopicLacksBookies
        # Any tenant can bring this about, so it wakes nobody.
        expr: max by (namespace, job) (varve_bookies_lacking{scope="topic"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Publishes to a topic fail, since its own quorums need {{ $value }} more writable bookies.
          runbook_url: docs/runbook.md#too-few-bookies

      - alert: VarveCredentialsStale
        expr: varve_credential_faults > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot renew a certificate or its token keys."
          runbook_url: docs/runbook.md#stale-credentials

      - alert: VarveCertificateExpiring
        expr: varve_tls_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A certificate of {{ $labels.instance }} has under 14 days left.
          runbook_url: docs/runbook.md#expiring-certificate

  - name: varve-storage
    rules:
      - alert: VarveDiskFull
        expr: varve_bookie_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The bookie at {{ $labels.instance }} is full, and takes no new ledgers.
          runbook_url: docs/runbook.md#full-disk

      - alert: VarveDiskNearlyFull
        # It holds for a full bookie too, so one that keeps finding a little room again cannot slip past both alerts.
        expr: varve_bookie_disk_used_bytes / (varve_bookie_disk_used_bytes + varve_bookie_disk_free_bytes) > 0.85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The bookie at {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its room.
          runbook_url: docs/runbook.md#full-disk

      - alert: VarveEntriesLost
        expr: sum by (namespace, job) (varve_under_replicated_ledgers{obstacle="lost-entries"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} ledgers have entries with no copy left."
          runbook_url: docs/runbook.md#lost-entries

      - alert: VarveRepairStalled
        # A rolling restart keeps some ledger waiting for some bookie, so `bookie-away` is left to VarveBookieDown.
        expr: sum by (namespace, job, obstacle) (varve_under_replicated_ledgers{obstacle=~"no-spare|failed"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} ledgers lack copies, and their repair is held up at {{ $labels.obstacle }}."
          runbook_url: docs/runbook.md#stalled-repair

      - alert: VarveRepairPaused
        expr: max by (namespace, job) (varve_repair_paused) == 1
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: Repair has been paused for hours, so missing copies are not being restored.
          runbook_url: docs/runbook.md#paused-repair

  - name: varve-topics
    rules:
      # The series with no topic stands for all the subscriptions that are past --metrics-topics.
      - record: subscription:varve_lag_messages:sum
        expr: |
          sum by (namespace, job, topic, subscription) (varve_subscription_lag_messages)
          or sum by (namespace, job) (varve_unnamed_lag_messages)

      - alert: VarveBacklogGrowing
        # Its latest trough is above its earlier peak, which neither a burst nor a move between brokers brings about.
        expr: |
          min_over_time(subscription:varve_lag_messages:sum[5m]) >= 1000
          and min_over_time(subscription:varve_lag_messages:sum[5m])
            > max_over_time(subscription:varve_lag_messages:sum[5m] offset 10m)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            The backlog of {{ if $labels.topic }}{{ $labels.subscription }} on {{ $labels.topic }}{{ else }}the
            subscriptions that have no series of their own{{ end }} keeps growing.
          runbook_url: docs/runbook.md#growing-backlog

      - alert: VarveSubscriptionStuck
        expr: sum by (namespace, job) (varve_stuck_subscriptions) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} subscriptions have consumers and do not move. `varve doctor` names them."
          runbook_url: docs/runbook.md#stuck-subscription

      - alert: VarveBacklogUnattended
        expr: sum by (namespace, job) (varve_unattended_backlog_bytes) > 2 ^ 30
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Subscriptions with no consumer hold {{ $value | humanize1024 }}B. `varve doctor` names them.
          runbook_url: docs/runbook.md#stuck-subscription

      - alert: VarveProducersBlocked
        expr: sum by (namespace, job) (varve_blocked_partitions) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} partitions refuse producers for a backlog quota. `varve doctor` names them."
          runbook_url: docs/runbook.md#backlog-quota

      - alert: VarveTieringStalled
        # The second half is for partitions that have no clients, and are loaded only for each try.
        expr: |
          sum by (namespace, job) (varve_failing_tiered_partitions) > 0
          or (
            sum by (namespace, job) (varve_uncopied_bytes) > 0
            unless sum by (namespace, job) (increase(varve_object_bytes_total{kind=~"put|put_part"}[5m])) > 0
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Segments are not getting to the object store, so the bookies are filling. `varve doctor` says why."
          runbook_url: docs/runbook.md#stalled-tiering

      - alert: VarveCompactionStalled
        expr: sum by (namespace, job) (varve_failing_compacted_partitions) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Some partitions cannot be compacted, and are growing. `varve doctor` says why."
          runbook_url: docs/runbook.md#stalled-compaction

      - alert: VarveConnectorFailing
        expr: sum by (namespace, job) (varve_connector_tasks_failing) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A connector is carrying nothing. `varve connector list` says why."
          runbook_url: docs/runbook.md#failing-connector

      - alert: VarveTenantFull
        expr: max by (namespace, job, tenant) (varve_tenant_storage_used_ratio) >= 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The tenant {{ $labels.tenant }} is at its storage cap, and its producers are refused.
          runbook_url: docs/runbook.md#full-tenant
