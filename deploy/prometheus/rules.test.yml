# promtool test rules deploy/prometheus/rules.test.yml
# Jobs and instances are named for their condition. Those not listed under exp_alerts stay quiet.
rule_files: [rules.yml]

tests:
  - name: one ready replica is enough; unready, then gone, is down
    interval: 1m
    input_series:
      - { series: 'oddwire_ready{job="oddwire", instance="a"}', values: 1x10 0x10 stale }
      - { series: 'oddwire_ready{job="oddwire", instance="b"}', values: 0x21 stale }
    alert_rule_test:
      - { alertname: OddwireDown, eval_time: 10m, exp_alerts: [] }
      - { alertname: OddwireDown, eval_time: 12m, exp_alerts: [] }
      - alertname: OddwireDown
        eval_time: 15m
        exp_alerts: &down
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No replica is ready, so no payment is being scored.
              runbook_url: docs/runbooks.md#oddwiredown
      - { alertname: OddwireDown, eval_time: 40m, exp_alerts: *down }

  - name: a stuck replica or partition is stalled; an idle, busy or recovering one is not
    interval: 1m
    input_series:
      - { series: 'oddwire_lag_records{instance="stuck", partition="0"}', values: 500x10 }
      - { series: 'oddwire_transactions_total{instance="stuck"}', values: 900x10 }
      - { series: 'oddwire_lag_records{instance="partly", partition="1"}', values: 0+100x10 }
      - { series: 'oddwire_lag_records{instance="partly", partition="2"}', values: 0x10 }
      - { series: 'oddwire_transactions_total{instance="partly"}', values: 0+100x10 }
      - { series: 'oddwire_lag_records{instance="idle", partition="3"}', values: 0x10 }
      - { series: 'oddwire_transactions_total{instance="idle"}', values: 900x10 }
      - { series: 'oddwire_lag_records{instance="busy", partition="4"}', values: 3 9 4 8 9 2 7 8 5 6 9 }
      - { series: 'oddwire_transactions_total{instance="busy"}', values: 0+100x10 }
      - { series: 'oddwire_lag_records{instance="recovering", partition="5"}', values: 5000-100x10 }
      - { series: 'oddwire_transactions_total{instance="recovering"}', values: 0+200x10 }
    alert_rule_test:
      - { alertname: OddwireStalled, eval_time: 4m, exp_alerts: [] }
      - alertname: OddwireStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, instance: stuck }
            exp_annotations:
              summary: stuck has a backlog and is not reducing it.
              runbook_url: docs/runbooks.md#oddwirestalled
          - exp_labels: { severity: critical, instance: partly }
            exp_annotations:
              summary: partly has a backlog and is not reducing it.
              runbook_url: docs/runbooks.md#oddwirestalled

  - name: 5% of decisions over a second is slow; 0.5% is not
    interval: 1m
    input_series:
      - { series: 'oddwire_latency_seconds_bucket{job="slow", le="1"}', values: 0+950x15 }
      - { series: 'oddwire_latency_seconds_bucket{job="slow", le="2"}', values: 0+1000x15 }
      - { series: 'oddwire_latency_seconds_bucket{job="slow", le="+Inf"}', values: 0+1000x15 }
      - { series: 'oddwire_latency_seconds_bucket{job="fast", le="1"}', values: 0+995x15 }
      - { series: 'oddwire_latency_seconds_bucket{job="fast", le="2"}', values: 0+1000x15 }
      - { series: 'oddwire_latency_seconds_bucket{job="fast", le="+Inf"}', values: 0+1000x15 }
    alert_rule_test:
      - { alertname: OddwireSlow, eval_time: 9m, exp_alerts: [] }
      - alertname: OddwireSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: slow }
            exp_annotations:
              summary: More than 1% of decisions take over a second.
              runbook_url: docs/runbooks.md#oddwireslow

  - name: 5% rejected is too many; 0.5%, or no traffic, is not
    interval: 1m
    input_series:
      - { series: 'oddwire_transactions_total{job="bad", outcome="scored"}', values: 0+950x15 }
      - { series: 'oddwire_transactions_total{job="bad", outcome="rejected"}', values: 0+50x15 }
      - { series: 'oddwire_transactions_total{job="good", outcome="scored"}', values: 0+995x15 }
      - { series: 'oddwire_transactions_total{job="good", outcome="rejected"}', values: 0+5x15 }
      - { series: 'oddwire_transactions_total{job="idle", outcome="rejected"}', values: 7x15 }
    alert_rule_test:
      - { alertname: OddwireDeadLetters, eval_time: 9m, exp_alerts: [] }
      - alertname: OddwireDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: bad }
            exp_annotations:
              summary: 5% of transactions are rejected unscored.
              runbook_url: docs/runbooks.md#oddwiredeadletters

  - name: a refusal is reported for half an hour; a swap is not
    interval: 1m
    input_series:
      - { series: 'oddwire_model_reloads_total{instance="a", outcome="refused"}', values: 0x4 1x40 }
      - { series: 'oddwire_model_reloads_total{instance="b", outcome="refused"}', values: 0x45 }
      - { series: 'oddwire_model_reloads_total{instance="b", outcome="swapped"}', values: 0x4 1x40 }
    alert_rule_test:
      - alertname: OddwireModelRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a refused a new model file and kept the old model.
              runbook_url: docs/runbooks.md#oddwiremodelrefused
      - { alertname: OddwireModelRefused, eval_time: 40m, exp_alerts: [] }

  - name: a flood or a silence is off; double the rate, or a few alerts on thin traffic, is not
    interval: 5m
    input_series:
      - { series: 'oddwire_transactions_total{job="flood", outcome="scored"}', values: 0+10000x18 }
      - { series: 'oddwire_expected_alert_ratio{job="flood"}', values: 0.001+0x18 }
      - { series: 'oddwire_alerts_total{job="flood"}', values: 0+60x18 }
      - { series: 'oddwire_transactions_total{job="silent", outcome="scored"}', values: 0+10000x18 }
      - { series: 'oddwire_expected_alert_ratio{job="silent"}', values: 0.001+0x18 }
      - { series: 'oddwire_alerts_total{job="silent"}', values: 0x18 }
      - { series: 'oddwire_transactions_total{job="double", outcome="scored"}', values: 0+10000x18 }
      - { series: 'oddwire_expected_alert_ratio{job="double"}', values: 0.001+0x18 }
      - { series: 'oddwire_alerts_total{job="double"}', values: 0+20x18 }
      - { series: 'oddwire_transactions_total{job="thin", outcome="scored"}', values: 0+50x18 }
      - { series: 'oddwire_expected_alert_ratio{job="thin"}', values: 0.001+0x18 }
      - { series: 'oddwire_alerts_total{job="thin"}', values: 0+1x18 }
    alert_rule_test:
      - { alertname: OddwireAlertRateOff, eval_time: 15m, exp_alerts: [] }
      - alertname: OddwireAlertRateOff
        eval_time: 90m
        exp_alerts:
          - exp_labels: { severity: warning, job: flood }
            exp_annotations: &rate_off
              summary: The last hour's alerts are over four times, or under a quarter of, those expected.
              runbook_url: docs/runbooks.md#oddwirealertrateoff
          - exp_labels: { severity: warning, job: silent }
            exp_annotations: *rate_off

  - name: halved recall is falling; a dip is not, nor 30 labels that two replicas both report
    interval: 1m
    input_series:
      - { series: 'oddwire_recall_ratio{job="halved", window="all"}', values: 0.8+0x70 }
      - { series: 'oddwire_recall_ratio{job="halved", window="7d"}', values: 0.4+0x70 }
      - { series: 'oddwire_decisions{job="halved", window="7d", verdict="caught"}', values: 24x70 }
      - { series: 'oddwire_decisions{job="halved", window="7d", verdict="missed"}', values: 36x70 }
      - { series: 'oddwire_recall_ratio{job="dip", window="all"}', values: 0.8+0x70 }
      - { series: 'oddwire_recall_ratio{job="dip", window="7d"}', values: 0.7+0x70 }
      - { series: 'oddwire_decisions{job="dip", window="7d", verdict="caught"}', values: 70x70 }
      - { series: 'oddwire_decisions{job="dip", window="7d", verdict="missed"}', values: 30x70 }
      - { series: 'oddwire_recall_ratio{job="few", window="all"}', values: 0.8+0x70 }
      - { series: 'oddwire_recall_ratio{job="few", window="7d"}', values: 0x70 }
      - { series: 'oddwire_decisions{job="few", instance="a", window="7d", verdict="missed"}', values: 30x70 }
      - { series: 'oddwire_decisions{job="few", instance="b", window="7d", verdict="missed"}', values: 30x70 }
    alert_rule_test:
      - { alertname: OddwireRecallFalling, eval_time: 50m, exp_alerts: [] }
      - alertname: OddwireRecallFalling
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, job: halved }
            exp_annotations:
              summary: Recall over 7 days is 40%, well below its usual.
              runbook_url: docs/runbooks.md#oddwirerecallfalling

  - name: a large, lasting shift is drift; a small or passing one is not
    interval: 1m
    input_series:
      - { series: 'oddwire_feature_drift{job="shifted", feature="amount"}', values: 0.4+0x70 }
      - { series: 'oddwire_feature_drift{job="shifted", feature="small"}', values: 0.15+0x70 }
      - { series: 'oddwire_feature_drift{job="shifted", feature="passing"}', values: 0x40 1x29 }
      - { series: 'oddwire_score_drift{job="shifted"}', values: 0.3+0x70 }
      - { series: 'oddwire_score_drift{job="steady"}', values: 0.02+0x70 }
    alert_rule_test:
      - { alertname: OddwireDrift, eval_time: 50m, exp_alerts: [] }
      - alertname: OddwireDrift
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, job: shifted, feature: amount }
            exp_annotations:
              summary: amount has moved far from the training data.
              runbook_url: docs/runbooks.md#oddwiredrift
          - exp_labels: { severity: warning, job: shifted }
            exp_annotations:
              summary: The score has moved far from the training data.
              runbook_url: docs/runbooks.md#oddwiredrift
