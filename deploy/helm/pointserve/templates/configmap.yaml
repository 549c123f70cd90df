apiVersion: v1
kind: ConfigMap
metadata: {{- include "pointserve.metadata" . | nindent 2 }}
data:
  pointserve.toml: {{ .Values.config | toJson }}
