{{/* A pod's spec. It ends within its one container, to which the caller adds. */}}
{{- define "metadata.pod" -}}
{{- $env := dict "RWMETA_DATABASE_URL" .Values.database "RWMETA_STORE" .Values.store }}
{{- $maps := dict }}
{{- with .Values.caConfigMap }}
{{- $_ := set $env "SSL_CERT_FILE" "/etc/site/ca.crt" }}
{{- $_ := set $maps "site" . }}
{{- end }}
{{- with .Values.tokensConfigMap }}
{{- $_ := set $env "RWMETA_TOKENS_FILE" "/etc/tokens/tokens.json" }}
{{- $_ := set $maps "tokens" . }}
{{- end }}
volumes:
  - {name: tls, secret: {secretName: {{ quote .Values.tlsSecret }}}}
  {{- range $folder, $name := $maps }}
  - {name: {{ $folder }}, configMap: {name: {{ quote $name }}}}
  {{- end }}
automountServiceAccountToken: false
enableServiceLinks: false
dnsConfig: {{ toJson .Values.dnsConfig }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
containers:
  - name: rwmeta
    image: {{ quote .Values.image }}
    envFrom:
      - secretRef: {name: {{ quote .Values.secret }}}
    env:
      {{- range $name, $value := merge $env .Values.env }}
      - {name: {{ quote $name }}, value: {{ $value | replace "$" "$$" | toJson }}}
      {{- end }}
    volumeMounts:
      - {name: tls, mountPath: /etc/tls, readOnly: true}
      {{- range $folder, $name := $maps }}
      - {name: {{ $folder }}, mountPath: /etc/{{ $folder }}, readOnly: true}
      {{- end }}
    resources:
      requests: {cpu: 100m, memory: 256Mi}
    securityContext:
      runAsUser: 65534
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
{{- end }}
