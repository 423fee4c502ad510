{{- $model := .Values.model -}}
{{- if and $model.files $model.production }}
{{- fail "give model.files or model.production, not both" }}
{{- end }}
{{- $fromS3 := not (or $model.files $model.production) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "inference.labels" . | nindent 4 }}
    {{- with .Values.priority }}
    kueue.x-k8s.io/priority-class: {{ quote . }}
    {{- end }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if .Values.gpus }}
  # An extra replica would wait for ever in a team that uses its whole quota.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "inference.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "inference.labels" . | nindent 8 }}
      annotations:
        rackwright/model: {{ toJson $model | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ include "inference.ids" . | splitList ":" | first }}
        runAsGroup: {{ include "inference.ids" . | splitList ":" | last }}
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      containers:
        - name: triton
          image: {{ include "inference.image" . | quote }}
          # Not `command`: the entry point of NVIDIA's image sets up CUDA, and then runs these.
          args:
            - tritonserver
            {{- if $fromS3 }}
            - --model-repository=s3://$(AWS_ENDPOINT_URL)/{{ $model.bucket | default "$(S3_BUCKET)" }}/{{ $model.repository }}
            {{- else }}
            - --model-repository=/models
            {{- end }}
            # In `explicit` mode, whoever reaches the port could load code of their own.
            {{- if $model.production }}
            - --model-control-mode=poll
            - --repository-poll-secs=2
            # A rollback must not wait for a container that keeps restarting.
            - --exit-on-error=false
            {{- else }}
            - --model-control-mode=none
            {{- end }}
            - --backend-config=default-max-batch-size={{ int .Values.maxBatchSize }}
            - --backend-config=python,shm-default-byte-size={{ int64 .Values.pythonSharedMemoryBytes }}
            {{- if not .Values.gpus }}
            - --allow-gpu-metrics=false
            {{- end }}
            {{- range .Values.args }}
            - {{ include "inference.literal" . }}
            {{- end }}
          {{- if $fromS3 }}
          envFrom:
            - configMapRef: {name: site}
            - secretRef: {name: s3}
          {{- end }}
          {{- $env := dict "HOME" "/tmp" }}
          {{- if not .Values.gpus }}
          {{- /* NVIDIA's images ask for every GPU of the node. */}}
          {{- $_ := set $env "NVIDIA_VISIBLE_DEVICES" "void" }}
          {{- end }}
          env:
            {{- range $name, $value := mergeOverwrite $env .Values.env }}
            - {name: {{ quote $name }}, value: {{ include "inference.literal" $value }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          {{- /* The server as a whole is not ready while a new version loads, although the old one answers. */}}
          {{- $ready := empty $model.production | ternary "/v2/health/ready" (printf "/v2/models/%s/ready" (base $model.production)) }}
          startupProbe:
            httpGet: {path: {{ empty $model.production | ternary $ready "/v2/health/live" }}, port: http}
            periodSeconds: 1
            failureThreshold: 1800
          readinessProbe:
            httpGet: {path: {{ $ready }}, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests:
              cpu: {{ quote .Values.cpu }}
            limits:
              memory: {{ quote .Values.memory }}
              {{- with .Values.gpus }}
              nvidia.com/gpu: {{ int . | quote }}
              {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
            {{- range $path, $_ := $model.files }}
            {{- /* File by file: Triton would take a ConfigMap's hidden folders for versions of the model. */}}
            - {name: model, mountPath: "/models/{{ $model.name }}/{{ $path }}", subPath: {{ sha1sum $path | quote }}}
            {{- end }}
            {{- if $model.production }}
            # Triton would take a file that a model writes there, even its bytecode, for a new version.
            - {name: models, mountPath: /models, subPath: repository, readOnly: true}
            {{- else if $fromS3 }}
            # Triton's S3 client ignores AWS_CA_BUNDLE, and reads only the system's bundle.
            - {name: site-ca, mountPath: /etc/ssl/certs/ca-certificates.crt, subPath: ca.crt}
            - {name: site-ca, mountPath: /etc/site}
            {{- end }}
        {{- if $model.production }}
        - name: sync
          image: {{ include "inference.rwmetaImage" . | quote }}
          command: [rwmeta, sync-triton, "--name={{ $model.production }}", --to=/models, --every=5]
          envFrom:
            - configMapRef: {name: site}
            - secretRef: {name: tokens}
          env:
            - {name: RWMETA_HOME, value: /models/home}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources:
            requests: {cpu: 10m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: site-ca, mountPath: /etc/site}
        {{- end }}
      volumes:
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: {{ quote .Values.sharedMemory }}}
        - name: tmp
          emptyDir: {}
        {{- if $model.production }}
        - name: models
          emptyDir: {}
        {{- end }}
        {{- if $model.files }}
        - name: model
          configMap: {name: {{ .Release.Name }}-model}
        {{- else }}
        - name: site-ca
          configMap: {name: site-ca}
        {{- end }}
