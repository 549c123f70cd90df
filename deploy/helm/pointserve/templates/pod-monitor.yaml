{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "pointserve.name" . }}
  labels: {{ merge (include "pointserve.labels" . | fromYaml) .Values.podMonitor.labels | toJson }}
spec:
  # Gives job="pointserve", by which the rules and the dashboard find the servers.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "pointserve.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
{{- end }}
