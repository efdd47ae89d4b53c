groups:
  - name: release-guard
    rules:
      - alert: ReleaseGuardDenials
        expr: sum by (rule) (increase(release_guard_decisions_total{verdict="refuse"}[10m])) > 0
        labels: { severity: info }
        annotations:
          summary: The guard refused requests. See release-guard audit -A --since 1h --verdict refuse.
      - alert: ReleaseGuardLedgerStale
        expr: release_guard_ledger_silence_seconds > 30
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot follow Helm's records, so deletes are being delayed. Run release-guard doctor.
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
      - alert: ReleaseGuardAuditDropped
        expr: sum(increase(release_guard_audit_dropped_total{sink="records"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Some decisions could not be stored, and are in the guard's log alone.
