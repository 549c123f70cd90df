# One address. A client's pod keeps to one replica, which so has its resident clouds and trackers.
apiVersion: v1
kind: Service
metadata: {{- include "pointserve.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400}
  selector: {{- include "pointserve.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc}
---
# The address of every ready replica, for gRPC's round-robin.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pointserve.name" . }}-replicas
  labels: {{- include "pointserve.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "pointserve.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50151}
