image:
  # Build it from deploy/container/, and push it to your registry.
  repository: pointserve
  # The chart's appVersion if empty.
  tag: ""
  pullSecrets: []

# Ignored with autoscaling.
replicas: 2

access:
  # A Secret with tls.crt, tls.key, tokens and admin-tokens. deploy/make-secrets.sh makes the files.
  secret: ""
  # Also require of each client a certificate from the Secret's ca.crt.
  clientCertificates: false
  # Serve anyone in the cluster, without TLS, in place of the above.
  insecure: false

# The server's config file, in TOML: limits, and what to warm.
config: ""

# The sources of the two folders' volumes, such as {persistentVolumeClaim: {claimName: models}}.
models: {}
maps: {}

gpu:
  # The device plugin's name for a GPU, or for a slice such as nvidia.com/mig-1g.10gb.
  resource: nvidia.com/gpu
  runtimeClassName: ""

# The GPU is added to the limits.
resources:
  requests: {cpu: "2", memory: 4Gi}

# How long a replica may take to load and warm its models.
startupSeconds: 600
# How long a replica that is told to stop goes on serving, while its address is withdrawn.
shutdownDelaySeconds: 10

# A surge needs a spare GPU.
rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
disruptionBudget: {maxUnavailable: 1}

service:
  type: ClusterIP
  port: 50151

# For the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}

# Needs prometheus-adapter, with deploy/helm/prometheus-adapter.yaml.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  # The mean wait for a lane to aim at, in seconds: 2m is 2 ms.
  queueSeconds: 2m

nodeSelector: {}
affinity: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
