# Alert rules for Prometheus. `promtool test rules alerts.test.yml` tests them.
groups:
  - name: chess-rules
    rules:
      - alert: ChessStoreUnwritable
        expr: chess_store_writable == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Games cannot be changed. The log line "the store cannot be written" has the cause.
      - alert: ChessServerErrors
        # The second half is for an error that comes before a new server's first scrape.
        expr: >-
          increase(chess_server_errors_total[5m]) > 0
          or (chess_server_errors_total > 0 unless chess_server_errors_total offset 5m)
        labels: { severity: page }
        annotations:
          summary: Calls meet a bug or a damaged game. The log has a warning or an error for each.
      - alert: ChessSweepFailing
        expr: increase(chess_sweep_failures_total[15m]) > 0
        for: 20m
        labels: { severity: ticket }
        annotations:
          summary: The background work in the label keeps failing. The log line "a sweep failed" has the cause.
      - alert: ChessShedding
        expr: rate(chess_shed_total[5m]) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Calls keep being shed at the limit in the label.
      - alert: ChessSlowCalls
        # Streams last as long as their callers like, and a search as long as its effort says.
        expr: >-
          histogram_quantile(0.99, sum by (instance, method, le) (rate(chess_call_duration_seconds_bucket{
          method!~".*/(Watch|WatchGames|StreamPgn|ImportPgn|ExportGames|ServerReflectionInfo|FindHelpmate)"}[5m]))) > 1
        for: 10m
        labels: { severity: page }
        annotations:
          summary: One call in a hundred of the method in the label takes over a second.
      - alert: ChessSlowCommits
        expr: histogram_quantile(0.99, rate(chess_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: One commit in a hundred takes over 250 ms.
      - alert: ChessReloadFailed
        expr: increase(chess_reload_failures_total[1h]) > 0
        labels: { severity: ticket }
        annotations:
          summary: Changed tokens or certificates were refused, and the old ones are still in use.
      - alert: ChessTelemetryDropped
        expr: rate(chess_dropped_total[5m]) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Log lines, spans or refusals are being lost.
      - alert: ChessLateFlags
        expr: histogram_quantile(0.99, rate(chess_flag_delay_seconds_bucket[5m])) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: One flag in a hundred falls over a second late.
      - alert: ChessFeedLagging
        expr: chess_feed_lag_seconds > 5
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Changes wait over 5 s to enter the feed. Look for a lock on chess_feed.
