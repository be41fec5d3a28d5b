groups:
  - name: oddwire-operations
    rules:
      - alert: OddwireDown
        expr: absent(oddwire_ready{job="oddwire"} == 1)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No replica is ready, so no payment is being scored.
          runbook_url: docs/runbooks.md#oddwiredown

      # The second half finds one stuck partition among moving ones: its lag rises and never falls.
      - alert: OddwireStalled
        expr: |
          (
            sum by (job, instance) (oddwire_lag_records) > 0
            and sum by (job, instance) (rate(oddwire_transactions_total[2m])) == 0
          )
          or sum by (job, instance) (
            delta(oddwire_lag_records[2m]) > 0 and resets(oddwire_lag_records[2m]) == 0
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has a backlog and is not reducing it."
          runbook_url: docs/runbooks.md#oddwirestalled

      - alert: OddwireSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(oddwire_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than 1% of decisions take over a second.
          runbook_url: docs/runbooks.md#oddwireslow

      - alert: OddwireDeadLetters
        expr: |
          sum by (job) (rate(oddwire_transactions_total{outcome="rejected"}[5m]))
            / sum by (job) (rate(oddwire_transactions_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of transactions are rejected unscored."
          runbook_url: docs/runbooks.md#oddwiredeadletters

      - alert: OddwireModelRefused
        expr: sum by (job, instance) (increase(oddwire_model_reloads_total{outcome="refused"}[30m])) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refused a new model file and kept the old model."
          runbook_url: docs/runbooks.md#oddwiremodelrefused

  - name: oddwire-detection
    rules:
      # Ten is added to both counts so that a few alerts on thin traffic are not a large factor.
      - alert: OddwireAlertRateOff
        expr: |
          abs(log2(
            (10 + sum by (job) (increase(oddwire_alerts_total[1h])))
            / (10 + sum by (job) (
              increase(oddwire_transactions_total{outcome="scored"}[1h])
                * on (job, instance) oddwire_expected_alert_ratio
            ))
          )) > 2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The last hour's alerts are over four times, or under a quarter of, those expected.
          runbook_url: docs/runbooks.md#oddwirealertrateoff

      # Every replica exports the whole group's figures, hence max and never sum across them.
      - alert: OddwireRecallFalling
        expr: |
          max by (job) (oddwire_recall_ratio{window="7d"})
            < 0.75 * max by (job) (oddwire_recall_ratio{window="all"})
          and sum by (job) (
            max by (job, verdict) (oddwire_decisions{window="7d", verdict=~"caught|missed"})
          ) >= 50
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Recall over 7 days is {{ $value | humanizePercentage }}, well below its usual.
          runbook_url: docs/runbooks.md#oddwirerecallfalling

      - alert: OddwireDrift
        expr: |
          avg by (job, feature) (oddwire_feature_drift) > 0.25
          or avg by (job) (oddwire_score_drift) > 0.25
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.feature "The score" }} has moved far from the training data.'
          runbook_url: docs/runbooks.md#oddwiredrift
