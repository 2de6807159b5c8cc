# The rules expect the scrape jobs skipstream-worker and skipstream-feed.
groups:
  - name: skipstream
    rules:
      - alert: SkipstreamLagGrowing
        expr: |
          max(skipstream_lag_seconds) > 30
          and sum(skipstream_lag_messages) > sum(skipstream_lag_messages offset 5m)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The workers are falling behind. Add workers, up to one for each partition.

      - alert: SkipstreamStalled
        expr: |
          (skipstream_lag_messages > 0 and rate(skipstream_messages_received_total[90s]) == 0)
          or max_over_time(skipstream_ready[1m]) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is labelling nothing. Its /readyz says why."

      - alert: SkipstreamWorkerDown
        # A dead container or pod drops out of discovery, so the last part compares with the past hour.
        expr: |
          up{job="skipstream-worker"} == 0
          or absent(up{job="skipstream-worker"})
          or count by (job) (up{job="skipstream-worker"})
             < max_over_time(sum by (job) (up{job="skipstream-worker"})[1h:15s])
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A worker does not answer or has gone, or there is none.

      - alert: SkipstreamFeedSilent
        # The last part is for a feed that has dropped out of discovery.
        expr: |
          time() - skipstream_feed_last_message_timestamp_seconds > 120
          or up{job="skipstream-feed"} == 0
          or (max by (feed) (max_over_time(skipstream_feed_last_message_timestamp_seconds[1d]))
              unless on (feed) skipstream_feed_last_message_timestamp_seconds
              unless on () up{job="skipstream-feed"} == 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Nothing is coming from the feed {{ or $labels.feed $labels.instance }}.

      - alert: SkipstreamManyRejects
        expr: sum(rate(skipstream_messages_rejected_total[5m])) > 0.01 * sum(rate(skipstream_messages_received_total[5m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of the records are not tweets. The rejected topic has them, with reasons.

      - alert: SkipstreamModelLoadFailed
        # The second half is for a failure at start-up, before the first scrape.
        expr: |
          increase(skipstream_model_load_failures_total[15m]) > 0
          or (skipstream_model_load_failures_total > 0 unless skipstream_model_load_failures_total offset 15m)
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not load a model, and serves the last good one."

      - alert: SkipstreamModelVersionsDiffer
        expr: count by (language) (count by (language, version) (skipstream_model_info)) > 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Workers serve different models for {{ $labels.language }}.
