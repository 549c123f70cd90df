# docs/operations.md says what each alert means, and what to do about it.
groups:
  - name: pointserve
    rules:
      - alert: PointserveDown
        expr: up{job="pointserve"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PointserveMissing
        expr: (count(up{job="pointserve"}) or vector(0)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no server.

      # A restart can be too quick for PointserveDown.
      - alert: PointserveRestarting
        expr: changes(process_start_time_seconds{job="pointserve"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 30 minutes."

      - alert: PointserveOnCpu
        expr: sum by (instance) (pointserve_info{device="cpu"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on the CPU."

      - alert: PointserveCertificateExpiring
        expr: floor((min by (instance) (pointserve_certificate_expiry_time_seconds) - time()) / 86400) < 14
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has {{ $value }} days left."

      - alert: PointserveFailing
        expr: >-
          sum by (instance) (rate(grpc_server_handled_total{job="pointserve", grpc_code=~"Internal|Unavailable"}[5m]))
          / sum by (instance) (rate(grpc_server_handled_total{job="pointserve"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its calls."

      - alert: PointserveRefusing
        expr: >-
          sum by (instance) (rate(grpc_server_handled_total{job="pointserve", grpc_code="ResourceExhausted"}[5m]))
          / sum by (instance) (rate(grpc_server_handled_total{job="pointserve"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of its calls at a limit."

      # Within a stream or in shared memory, a frame that fails ends no call.
      - alert: PointserveFramesFailing
        expr: >-
          sum by (instance) (rate(pointserve_failures_total{code=~"Internal|Unavailable|ResourceExhausted"}[5m]))
          / sum by (instance) (rate(pointserve_stage_seconds_count{stage="compute"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails or refuses {{ $value | humanizePercentage }} as many frames as it runs."

      - alert: PointserveQueueing
        expr: >-
          histogram_quantile(0.99, sum by (instance, le) (rate(pointserve_stage_seconds_bucket{stage="queue"}[5m])))
          > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, one frame in 100 waits {{ $value | humanizeDuration }} for a lane."

      - alert: PointserveSkippingFrames
        expr: >-
          sum by (instance) (rate(pointserve_skipped_frames_total[5m]))
          / (sum by (instance) (rate(pointserve_skipped_frames_total[5m]))
             + sum by (instance) (rate(pointserve_stage_seconds_count{stage="compute"}[5m])))
          > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} skips {{ $value | humanizePercentage }} of its frames."

      # Lanes and the reserve are left out: they are full in normal use.
      - alert: PointservePoolNearlyFull
        expr: >-
          sum by (instance, pool) (pointserve_pool_bytes{state="used", pool=~"resident|leases|replies"})
          / sum by (instance, pool) (pointserve_pool_bytes{state="capacity"})
          > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

      - alert: PointserveOutgrowingLanes
        expr: >-
          sum by (instance) (rate(pointserve_reserve_uses_total[5m]))
          / sum by (instance) (rate(pointserve_stage_seconds_count{stage="compute"}[5m]))
          > 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "On {{ $labels.instance }}, {{ $value | humanizePercentage }} of the frames outgrow their lane."

      - alert: PointserveOverComputeBound
        expr: >-
          sum by (instance) (rate(pointserve_compute_bound_exceeded_total[5m]))
          / sum by (instance) (rate(pointserve_stage_seconds_count{operation="infer", stage="compute"}[5m]))
          > 0.01
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "On {{ $labels.instance }}, {{ $value | humanizePercentage }} of the inferences exceed their stated bound."
