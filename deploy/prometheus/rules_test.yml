# promtool test rules rules_test.yml
# In each case the server `bad` is past the alert's threshold, and `good` is near it.
rule_files: [rules.yml]

tests:
  - name: a server that stays down, and one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="pointserve", instance="bad"}', values: 1 1 0 0 0}
      - {series: 'up{job="pointserve", instance="good"}', values: 1 1 1 0 1}
      - {series: 'up{job="other", instance="other"}', values: 0x4}
    alert_rule_test:
      - eval_time: 3m
        alertname: PointserveDown
        exp_alerts:
          - exp_labels: {job: pointserve, instance: bad, severity: critical}
            exp_annotations: {summary: bad does not answer.}

  - name: the last server leaves service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="pointserve", instance="bad"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: PointserveMissing, exp_alerts: []}
      - eval_time: 15m
        alertname: PointserveMissing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus knows of no server.}

  - name: three restarts, and two
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="pointserve", instance="bad"}', values: 0 50 50 170 170 290}
      - {series: 'process_start_time_seconds{job="pointserve", instance="good"}', values: 0 50 50 170 170 170}
    alert_rule_test:
      - eval_time: 5m
        alertname: PointserveRestarting
        exp_alerts:
          - exp_labels: {job: pointserve, instance: bad, severity: warning}
            exp_annotations: {summary: bad restarted 3 times in 30 minutes.}

  - name: no GPU
    interval: 1m
    input_series:
      - {series: 'pointserve_info{instance="bad", device="cpu"}', values: 1x5}
      - {series: 'pointserve_info{instance="good", device="cuda:0 Orin"}', values: 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: PointserveOnCpu
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: bad runs on the CPU.}

  - name: a certificate with ten and a half days left, and one with fifteen
    interval: 1m
    input_series:
      - {series: 'pointserve_certificate_expiry_time_seconds{instance="bad"}', values: 907200x5}
      - {series: 'pointserve_certificate_expiry_time_seconds{instance="good"}', values: 1296000x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: PointserveCertificateExpiring
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The certificate of bad has 10 days left.}

  - name: failures and refusals count, and a client's own mistakes do not
    interval: 1m
    input_series:
      - {series: 'grpc_server_handled_total{job="pointserve", instance="bad", grpc_code="OK"}', values: 0+70x10}
      - {series: 'grpc_server_handled_total{job="pointserve", instance="bad", grpc_code="Internal"}', values: 0+10x10}
      - {series: 'grpc_server_handled_total{job="pointserve", instance="bad", grpc_code="ResourceExhausted"}', values: 0+20x10}
      - {series: 'grpc_server_handled_total{job="pointserve", instance="good", grpc_code="InvalidArgument"}', values: 0+200x10}
      - {series: 'grpc_server_handled_total{job="pointserve", instance="good", grpc_code="Internal"}', values: 0+1x10}
      - {series: 'grpc_server_handled_total{job="pointserve", instance="good", grpc_code="ResourceExhausted"}', values: 0+1x10}
      - {series: 'grpc_server_handled_total{job="other", instance="other", grpc_code="Internal"}', values: 0+9x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: PointserveFailing
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: bad fails 10% of its calls.}
      - eval_time: 10m
        alertname: PointserveRefusing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: bad refuses 20% of its calls at a limit.}

  - name: frames that are refused on a stream, and a client's own mistakes
    interval: 1m
    input_series:
      - {series: 'pointserve_stage_seconds_count{instance="bad", stage="compute"}', values: 0+600x10}
      - {series: 'pointserve_failures_total{instance="bad", code="ResourceExhausted"}', values: 0+120x10}
      - {series: 'pointserve_stage_seconds_count{instance="good", stage="compute"}', values: 0+600x10}
      - {series: 'pointserve_failures_total{instance="good", code="Internal"}', values: 0+3x10}
      - {series: 'pointserve_failures_total{instance="good", code="InvalidArgument"}', values: 0+120x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: PointserveFramesFailing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: bad fails or refuses 20% as many frames as it runs.}

  - name: two frames in 100 wait long, and one in 200
    interval: 1m
    input_series:
      - {series: 'pointserve_stage_seconds_bucket{instance="bad", stage="queue", le="0.025"}', values: 0+98x15}
      - {series: 'pointserve_stage_seconds_bucket{instance="bad", stage="queue", le="0.05"}', values: 0+100x15}
      - {series: 'pointserve_stage_seconds_bucket{instance="bad", stage="queue", le="+Inf"}', values: 0+100x15}
      - {series: 'pointserve_stage_seconds_bucket{instance="good", stage="queue", le="0.025"}', values: 0+199x15}
      - {series: 'pointserve_stage_seconds_bucket{instance="good", stage="queue", le="0.05"}', values: 0+200x15}
      - {series: 'pointserve_stage_seconds_bucket{instance="good", stage="queue", le="+Inf"}', values: 0+200x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: PointserveQueueing, exp_alerts: []}
      - eval_time: 15m
        alertname: PointserveQueueing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "On bad, one frame in 100 waits 37.5ms for a lane."}

  - name: frames that are skipped, too large or late, and an idle server
    interval: 1m
    input_series:
      - {series: 'pointserve_stage_seconds_count{instance="bad", operation="infer", stage="compute"}', values: 0+75x20}
      - {series: 'pointserve_skipped_frames_total{instance="bad", reason="too_old"}', values: 0+25x20}
      - {series: 'pointserve_reserve_uses_total{instance="bad"}', values: 0+15x20}
      - {series: 'pointserve_compute_bound_exceeded_total{instance="bad"}', values: 0+3x20}
      - {series: 'pointserve_stage_seconds_count{instance="good", operation="infer", stage="compute"}', values: 0+200x20}
      - {series: 'pointserve_skipped_frames_total{instance="good", reason="too_old"}', values: 0+10x20}
      - {series: 'pointserve_reserve_uses_total{instance="good"}', values: 0+19x20}
      - {series: 'pointserve_compute_bound_exceeded_total{instance="good"}', values: 0+1x20}
      - {series: 'pointserve_stage_seconds_count{instance="idle", operation="infer", stage="compute"}', values: 5x20}
      - {series: 'pointserve_skipped_frames_total{instance="idle", reason="too_old"}', values: 5x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: PointserveSkippingFrames
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: bad skips 25% of its frames.}
      - eval_time: 20m
        alertname: PointserveOutgrowingLanes
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: "On bad, 20% of the frames outgrow their lane."}
      - eval_time: 20m
        alertname: PointserveOverComputeBound
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: "On bad, 4% of the inferences exceed their stated bound."}

  - name: a full pool, and lanes that are all busy
    interval: 1m
    input_series:
      - {series: 'pointserve_pool_bytes{instance="bad", pool="resident", state="used"}', values: 95x5}
      - {series: 'pointserve_pool_bytes{instance="bad", pool="resident", state="capacity"}', values: 100x5}
      - {series: 'pointserve_pool_bytes{instance="good", pool="resident", state="used"}', values: 89x5}
      - {series: 'pointserve_pool_bytes{instance="good", pool="resident", state="capacity"}', values: 100x5}
      - {series: 'pointserve_pool_bytes{instance="good", pool="lanes", state="used"}', values: 100x5}
      - {series: 'pointserve_pool_bytes{instance="good", pool="lanes", state="capacity"}', values: 100x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: PointservePoolNearlyFull
        exp_alerts:
          - exp_labels: {instance: bad, pool: resident, severity: warning}
            exp_annotations: {summary: The pool resident of bad is 95% full.}
