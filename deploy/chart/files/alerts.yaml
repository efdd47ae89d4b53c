# An alert on a counter has two halves. increase() misses what a replica counted before its first
# scrape, so the second half takes all that a replica has counted in its first ten minutes.
groups:
  - name: release-guard
    rules:
      - alert: ReleaseGuardDenials
        expr: >-
          sum by (rule) (
          increase(release_guard_decisions_total{verdict="refuse"}[10m]) > 0
          or (release_guard_decisions_total{verdict="refuse"} > 0
          and ignoring (rule, verdict) time() - process_start_time_seconds < 600))
        labels: { severity: info }
        annotations:
          summary: The guard refused requests. See release-guard audit -A --since 1h --verdict refuse.
      - alert: ReleaseGuardWouldRefuse
        expr: >-
          sum by (rule) (
          increase(release_guard_decisions_total{verdict="would-refuse"}[10m]) > 0
          or (release_guard_decisions_total{verdict="would-refuse"} > 0
          and ignoring (rule, verdict) time() - process_start_time_seconds < 600))
        labels: { severity: warning }
        annotations:
          summary: Requests passed that the guard would refuse in enforce mode, so objects may be gone. See release-guard audit -A --since 1h --verdict would-refuse.
      - alert: ReleaseGuardOverride
        expr: >-
          sum by (rule) (
          increase(release_guard_decisions_total{rule=~"override|override-set"}[10m]) > 0
          or (release_guard_decisions_total{rule=~"override|override-set"} > 0
          and ignoring (rule, verdict) time() - process_start_time_seconds < 600))
        labels: { severity: warning }
        annotations:
          summary: Someone set or used an override. See release-guard audit -A --since 1h --rule override-set, and --rule override.
      - alert: ReleaseGuardStateLost
        expr: >-
          sum (
          increase(release_guard_decisions_total{rule="protected",verdict!="refuse"}[10m]) > 0
          or (release_guard_decisions_total{rule="protected",verdict!="refuse"} > 0
          and ignoring (rule, verdict) time() - process_start_time_seconds < 600))
        labels: { severity: warning }
        annotations:
          summary: A deployer deleted its own state, such as a PersistentVolumeClaim. See release-guard audit -A --since 1h --rule protected, and release-guard recover.
      - alert: ReleaseGuardBarrierFailing
        expr: release_guard_barrier_failing == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot write its barrier, so deletes are slow or fail. Most likely an admission policy refuses the guard's ConfigMaps. Run release-guard doctor, and set the labels that the policy wants in the chart's commonLabels.
      - alert: ReleaseGuardLedgerStale
        expr: release_guard_ledger_silence_seconds > 30
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot follow Helm's records, so deletes are being delayed. Run release-guard doctor.
      - alert: ReleaseGuardLedgerFull
        expr: max(release_guard_ledger_fullness_ratio) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The ledger has nearly used up its share of the memory limit, and will then skip records. Raise resources.limits.memory in the chart.
      - alert: ReleaseGuardUnreadableRecords
        expr: max(release_guard_findings{type="unreadable"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Some releases are protected by their marks alone. Run release-guard scan -A.
      - alert: ReleaseGuardRollbackFailed
        expr: max(release_guard_findings{type="rollback-failed"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A release failed to roll back, and its broken revision is still live. Run release-guard scan -A for the command that mends it.
      - alert: ReleaseGuardCertificateExpiring
        expr: (release_guard_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The serving certificate expires within a week. Run release-guard doctor.
      # The API server's metric: a guard that is not reached cannot count that itself.
      - alert: ReleaseGuardFailingOpen
        expr: sum by (name) (increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]release-guard[.]io"}[10m])) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Requests pass without the guard's verdict. Run release-guard doctor.
      - alert: ReleaseGuardDown
        expr: absent(release_guard_ledger_releases)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica is being scraped. If none runs, deletes of Helm's objects fail. Run release-guard doctor.
      - alert: ReleaseGuardNoGrace
        expr: >-
          sum (
          increase(release_guard_decisions_total{rule="no-grace",verdict="warn"}[10m]) > 0
          or (release_guard_decisions_total{rule="no-grace",verdict="warn"} > 0
          and ignoring (rule, verdict) time() - process_start_time_seconds < 600))
        labels: { severity: critical }
        annotations:
          summary: A claim was deleted with no grace, because the guard may not patch volumes. Run release-guard doctor.
      - alert: ReleaseGuardAuditDropped
        expr: >-
          sum (
          increase(release_guard_audit_dropped_total{sink="records"}[10m]) > 0
          or (release_guard_audit_dropped_total{sink="records"} > 0
          and ignoring (sink) time() - process_start_time_seconds < 600))
        labels: { severity: warning }
        annotations:
          summary: Some decisions could not be stored, and are in the guard's log alone.
      - alert: ReleaseGuardNotificationsFailing
        expr: release_guard_notify_failing == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The receiver takes no notifications. The guard's log has the cause, under "could not send a notification".
      - alert: ReleaseGuardNotificationsDropped
        expr: >-
          sum (
          increase(release_guard_audit_dropped_total{sink="notifications"}[10m]) > 0
          or (release_guard_audit_dropped_total{sink="notifications"} > 0
          and ignoring (sink) time() - process_start_time_seconds < 600))
        labels: { severity: warning }
        annotations:
          summary: Some decisions never reached the receiver of notifications. See release-guard audit -A --since 1h.
