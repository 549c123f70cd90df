# Values for the prometheus-adapter chart. They give the autoscaler each replica's mean wait for a
# lane, which is zero for one that is idle.
rules:
  custom:
    - seriesQuery: pointserve_stage_seconds_count{stage="queue", namespace!="", pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: ^.*$, as: pointserve_queue_seconds}
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(pointserve_stage_seconds_sum{stage="queue", <<.LabelMatchers>>}[2m]))
        / clamp_min(sum by (<<.GroupBy>>) (rate(<<.Series>>{stage="queue", <<.LabelMatchers>>}[2m])), 0.001)
