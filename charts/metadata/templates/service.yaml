apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: {{ quote .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ quote .Release.Name }}}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: {{ quote .Release.Name }}}}
          matchLabelKeys: [pod-template-hash]
      {{- include "metadata.pod" . | nindent 6 }}
          command: [rwmeta, serve, --host=0.0.0.0, --tls-certificate=/etc/tls/tls.crt, --tls-key=/etc/tls/tls.key]
          # It must not ask the database. During a failover, only a pod on the dead node would still count as ready.
          readinessProbe:
            httpGet: {path: /metrics, port: 8750, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector: {app.kubernetes.io/name: {{ quote .Release.Name }}}
  ports: [{name: https, port: 8750}]
