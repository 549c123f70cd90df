{{/* Short enough for the longest suffix, "-replicas". */}}
{{- define "pointserve.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (print .Release.Name "-" .Chart.Name) -}}
{{- $name | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "pointserve.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pointserve.labels" -}}
{{ include "pointserve.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "pointserve.metadata" -}}
name: {{ include "pointserve.name" . }}
labels: {{- include "pointserve.labels" . | nindent 2 }}
{{- end }}
