apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "pointserve.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  # A replica whose GPU has failed must not block the draining of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "pointserve.selector" . | nindent 6 }}
