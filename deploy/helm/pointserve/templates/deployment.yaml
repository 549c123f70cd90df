{{- $access := .Values.access }}
{{- if eq (empty $access.secret) (not $access.insecure) }}
{{- fail "set either access.secret, to a Secret with tls.crt, tls.key, tokens and admin-tokens, or access.insecure" }}
{{- end }}
{{- $folders := pick .Values "models" "maps" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "pointserve.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {{ toJson .Values.rollingUpdate }}
  selector:
    matchLabels: {{- include "pointserve.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "pointserve.labels" . | nindent 8 }}
      annotations:
        # So that a new config restarts the replicas.
        checksum/config: {{ sha256sum .Values.config | quote }}
    spec:
      automountServiceAccountToken: false
      # They would set POINTSERVE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 30 }}
      {{- with .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          command: [pointserve-server]
          args:
            - --device=cuda
            - --config=/etc/pointserve/pointserve.toml
            - --listen=0.0.0.0:50151
            - --health=0.0.0.0:50152
            - --metrics=0.0.0.0:9464
            - --local-socket=off
            - --log-format=json
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}
            {{- if $access.insecure }}
            - --insecure
            {{- else }}
            - --tls-cert=/run/secrets/pointserve/tls.crt
            - --tls-key=/run/secrets/pointserve/tls.key
            - --token-file=/run/secrets/pointserve/tokens
            - --admin-token-file=/run/secrets/pointserve/admin-tokens
            {{- end }}
            {{- if $access.clientCertificates }}
            - --tls-client-ca=/run/secrets/pointserve/ca.crt
            {{- end }}
            {{- range $name, $source := $folders }}
            {{- if $source }}
            - --{{ $name }}=/var/lib/pointserve/{{ $name }}
            {{- end }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50151}
            - {name: health, containerPort: 50152}
            - {name: metrics, containerPort: 9464}
          # Kubernetes' gRPC probes cannot do TLS, so they have a port of their own.
          startupProbe:
            grpc: {port: 50152}
            periodSeconds: 1
            failureThreshold: {{ .Values.startupSeconds }}
          readinessProbe:
            grpc: {port: 50152}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 50152}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ merge (dict "limits" (dict .Values.gpu.resource 1)) .Values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pointserve, readOnly: true}
            {{- if $access.secret }}
            - {name: access, mountPath: /run/secrets/pointserve, readOnly: true}
            {{- end }}
            {{- range $name, $source := $folders }}
            {{- if $source }}
            - {name: {{ $name }}, mountPath: /var/lib/pointserve/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "pointserve.name" . }}}
        {{- with $access.secret }}
        - name: access
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- range $name, $source := $folders }}
        {{- if $source }}
        - {{ merge (dict "name" $name) $source | toJson }}
        {{- end }}
        {{- end }}
