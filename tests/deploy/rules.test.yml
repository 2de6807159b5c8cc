# For `promtool test rules`.
rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - name: a healthy pipeline, with a burst that it works off and a model swap, raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="skipstream-worker",instance="a"}', values: 1x30 }
      - { series: 'skipstream_ready{instance="a"}', values: 0 1x29 }
      - { series: 'skipstream_lag_messages{instance="a"}', values: 5x5 90000-6000x14 5x9 }
      - { series: 'skipstream_lag_seconds{instance="a"}', values: 0x5 90-6x14 0x9 }
      - { series: 'skipstream_messages_received_total{instance="a"}', values: 0+6000x30 }
      - { series: 'skipstream_messages_rejected_total{instance="a"}', values: 0+30x30 }
      - { series: 'skipstream_model_load_failures_total{instance="a"}', values: 0x30 }
      - { series: 'skipstream_model_info{instance="a",language="en",version="1"}', values: 1x9 stale }
      - { series: 'skipstream_model_info{instance="a",language="en",version="2"}', values: _x10 1x20 }
      - { series: 'skipstream_model_info{instance="a",language="es",version="3"}', values: 1x30 }
      - { series: 'skipstream_feed_last_message_timestamp_seconds{instance="f"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: [] }

  - interval: 1m
    input_series:
      - { series: skipstream_lag_messages, values: 0+9000x20 }
      - { series: skipstream_lag_seconds, values: 0+20x20 }
    alert_rule_test:
      - { alertname: SkipstreamLagGrowing, eval_time: 8m }
      - alertname: SkipstreamLagGrowing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The workers are falling behind. Add workers, up to one for each partition.

  - interval: 1m
    input_series:
      - { series: 'skipstream_lag_messages{instance="stuck"}', values: 500x9 }
      - { series: 'skipstream_messages_received_total{instance="stuck"}', values: 70x9 }
      - { series: 'skipstream_lag_messages{instance="idle"}', values: 0x9 }
      - { series: 'skipstream_messages_received_total{instance="idle"}', values: 70x9 }
      - { series: 'skipstream_ready{instance="cut-off"}', values: 0x9 }
    alert_rule_test:
      - alertname: SkipstreamStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: stuck }
            exp_annotations: { summary: stuck is labelling nothing. Its /readyz says why. }
          - exp_labels: { severity: critical, instance: cut-off }
            exp_annotations: { summary: cut-off is labelling nothing. Its /readyz says why. }

  - interval: 1m
    input_series:
      - { series: 'up{job="skipstream-worker",instance="a"}', values: 1 1 0 0 0 stale }
    alert_rule_test:
      - { alertname: SkipstreamWorkerDown, eval_time: 2m }
      - alertname: SkipstreamWorkerDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, job: skipstream-worker, instance: a }
            exp_annotations: { summary: "A worker does not answer or has gone, or there is none." }
      - alertname: SkipstreamWorkerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: skipstream-worker }
            exp_annotations: { summary: "A worker does not answer or has gone, or there is none." }

  - interval: 1m
    input_series:
      - { series: 'skipstream_feed_last_message_timestamp_seconds{instance="f"}', values: 0 60x9 }
    alert_rule_test:
      - { alertname: SkipstreamFeedSilent, eval_time: 3m }
      - alertname: SkipstreamFeedSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, instance: f }
            exp_annotations: { summary: Nothing is coming from the feed f. }

  - interval: 1m
    input_series:
      - { series: skipstream_messages_received_total, values: 0+6000x12 }
      - { series: 'skipstream_messages_rejected_total{reason="a"}', values: 0+120x12 }
    alert_rule_test:
      - alertname: SkipstreamManyRejects
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than 1% of the records are not tweets. The rejected topic has them, with reasons.

  - interval: 1m
    input_series:
      - { series: 'skipstream_model_load_failures_total{instance="old"}', values: 0x19 1x30 }
      - { series: 'skipstream_model_load_failures_total{instance="new"}', values: _x20 1x30 }
    alert_rule_test:
      - { alertname: SkipstreamModelLoadFailed, eval_time: 19m }
      - alertname: SkipstreamModelLoadFailed
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, instance: old }
            exp_annotations: { summary: "old could not load a model, and serves the last good one." }
          - exp_labels: { severity: warning, instance: new }
            exp_annotations: { summary: "new could not load a model, and serves the last good one." }
      - { alertname: SkipstreamModelLoadFailed, eval_time: 40m }

  - interval: 1m
    input_series:
      - { series: 'skipstream_model_info{instance="a",language="en",version="1"}', values: 1x5 }
      - { series: 'skipstream_model_info{instance="b",language="en",version="2"}', values: 1x5 }
    alert_rule_test:
      - { alertname: SkipstreamModelVersionsDiffer, eval_time: 1m }
      - alertname: SkipstreamModelVersionsDiffer
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, language: en }
            exp_annotations: { summary: Workers serve different models for en. }

  - name: a container that dies leaves DNS, and one that is replaced comes back at another address
    interval: 1m
    input_series:
      - { series: 'up{job="skipstream-worker",instance="a"}', values: 1x40 }
      - { series: 'up{job="skipstream-worker",instance="b"}', values: 1x4 stale }
      - { series: 'up{job="skipstream-worker",instance="c"}', values: _x30 1x10 }
      - { series: 'up{job="skipstream-feed",instance="f"}', values: 1x4 stale }
      - { series: 'skipstream_feed_last_message_timestamp_seconds{feed="x",instance="f"}', values: 0+60x4 stale }
      - { series: 'skipstream_feed_last_message_timestamp_seconds{feed="x",instance="g"}', values: _x30 1800+60x10 }
    alert_rule_test:
      - { alertname: SkipstreamWorkerDown, eval_time: 4m }
      - { alertname: SkipstreamFeedSilent, eval_time: 4m }
      - alertname: SkipstreamWorkerDown
        eval_time: 29m
        exp_alerts:
          - exp_labels: { severity: critical, job: skipstream-worker }
            exp_annotations: { summary: "A worker does not answer or has gone, or there is none." }
      - alertname: SkipstreamFeedSilent
        eval_time: 29m
        exp_alerts:
          - exp_labels: { severity: critical, feed: x }
            exp_annotations: { summary: Nothing is coming from the feed x. }
      - { alertname: SkipstreamWorkerDown, eval_time: 32m }
      - { alertname: SkipstreamFeedSilent, eval_time: 32m }
