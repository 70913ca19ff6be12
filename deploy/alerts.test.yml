# Each case is well for ten minutes, and then goes wrong.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'chess_store_writable', values: 1x10 0x30 }
    alert_rule_test:
      - { alertname: ChessStoreUnwritable, eval_time: 10m }
      - alertname: ChessStoreUnwritable
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: Games cannot be changed. The log line "the store cannot be written" has the cause.
  - interval: 1m
    input_series:
      - { series: 'chess_server_errors_total{kind="damage"}', values: 0x10 1x30 }
      - { series: 'chess_server_errors_total{kind="bug"}', values: _x30 1x10 }
      - { series: 'chess_calls_total{code="INTERNAL",method="grpc.health.v1.Health/Check"}', values: 0+9x40 }
    alert_rule_test:
      - { alertname: ChessServerErrors, eval_time: 10m }
      - alertname: ChessServerErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: page, kind: damage }
            exp_annotations:
              summary: Calls meet a bug or a damaged game. The log has a warning or an error for each.
      - { alertname: ChessServerErrors, eval_time: 25m }
      - alertname: ChessServerErrors
        eval_time: 32m
        exp_alerts:
          - exp_labels: { severity: page, kind: bug }
            exp_annotations:
              summary: Calls meet a bug or a damaged game. The log has a warning or an error for each.
  - interval: 1m
    input_series:
      - { series: 'chess_sweep_failures_total{sweep="expire"}', values: 0x10 1+1x30 }
      - { series: 'chess_sweep_failures_total{sweep="flag"}', values: 0x10 7x30 }
    alert_rule_test:
      - { alertname: ChessSweepFailing, eval_time: 20m }
      - alertname: ChessSweepFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: ticket, sweep: expire }
            exp_annotations:
              summary: The background work in the label keeps failing. The log line "a sweep failed" has the cause.
  - interval: 1m
    input_series:
      - { series: 'chess_shed_total{limit="watchers"}', values: 0x10 1+5x30 }
    alert_rule_test:
      - { alertname: ChessShedding, eval_time: 10m }
      - alertname: ChessShedding
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket, limit: watchers }
            exp_annotations:
              summary: Calls keep being shed at the limit in the label.
  - interval: 1m
    input_series:
      - { series: 'chess_commit_duration_seconds_bucket{le="0.25"}', values: 0+100x10 1000+50x30 }
      - { series: 'chess_commit_duration_seconds_bucket{le="1"}', values: 0+100x41 }
      - { series: 'chess_commit_duration_seconds_bucket{le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: ChessSlowCommits, eval_time: 10m }
      - alertname: ChessSlowCommits
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: One commit in a hundred takes over 250 ms.
  - interval: 1m
    input_series:
      - { series: 'chess_reload_failures_total{what="tokens"}', values: 0x10 1x30 }
    alert_rule_test:
      - { alertname: ChessReloadFailed, eval_time: 10m }
      - alertname: ChessReloadFailed
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket, what: tokens }
            exp_annotations:
              summary: Changed tokens or certificates were refused, and the old ones are still in use.
  - interval: 1m
    input_series:
      - { series: 'chess_dropped_total{kind="log"}', values: 0x10 1+5x30 }
    alert_rule_test:
      - { alertname: ChessTelemetryDropped, eval_time: 10m }
      - alertname: ChessTelemetryDropped
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket, kind: log }
            exp_annotations:
              summary: Log lines, spans or refusals are being lost.
  - interval: 1m
    input_series:
      - { series: 'chess_flag_delay_seconds_bucket{le="1"}', values: 0+100x10 1000+50x30 }
      - { series: 'chess_flag_delay_seconds_bucket{le="5"}', values: 0+100x41 }
      - { series: 'chess_flag_delay_seconds_bucket{le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: ChessLateFlags, eval_time: 10m }
      - alertname: ChessLateFlags
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: One flag in a hundred falls over a second late.
  - interval: 1m
    input_series:
      # One slow moment is no cause for an alert.
      - { series: 'chess_feed_lag_seconds', values: 0.015x8 20 20 0.015 60+60x30 }
    alert_rule_test:
      - { alertname: ChessFeedLagging, eval_time: 10m }
      - alertname: ChessFeedLagging
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: Changes wait over 5 s to enter the feed. Look for a lock on chess_feed.
  - interval: 1m
    input_series:
      - { series: 'chess_call_duration_seconds_bucket{method="s/Move",le="1"}', values: 0+100x10 1000+50x30 }
      - { series: 'chess_call_duration_seconds_bucket{method="s/Move",le="5"}', values: 0+100x41 }
      - { series: 'chess_call_duration_seconds_bucket{method="s/Move",le="+Inf"}', values: 0+100x41 }
      - { series: 'chess_call_duration_seconds_bucket{method="s/Watch",le="1"}', values: 0x41 }
      - { series: 'chess_call_duration_seconds_bucket{method="s/Watch",le="5"}', values: 0+100x41 }
      - { series: 'chess_call_duration_seconds_bucket{method="s/Watch",le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: ChessSlowCalls, eval_time: 10m }
      - alertname: ChessSlowCalls
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: page, method: s/Move }
            exp_annotations:
              summary: One call in a hundred of the method in the label takes over a second.
