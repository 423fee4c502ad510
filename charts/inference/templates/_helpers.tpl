{{- define "inference.labels" -}}
app.kubernetes.io/name: inference
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Text for an argument or a variable, in which the kubelet would otherwise expand $(NAME). */}}
{{- define "inference.literal" -}}
{{ (kindIs "string" . | ternary . (toJson .)) | replace "$" "$$" | toJson }}
{{- end }}

{{/* "UID:GID": the values', or else those of the namespace's owner. */}}
{{- define "inference.ids" -}}
{{- $site := dict }}
{{- if not (and .Values.runAsUser .Values.runAsGroup) }}
{{- $site = lookup "v1" "ConfigMap" .Release.Namespace "site" | dig "data" dict }}
{{- end }}
{{- $uid := .Values.runAsUser | default (get $site "OWNER_UID") | default 65534 }}
{{- $gid := .Values.runAsGroup | default (get $site "OWNER_GID") | default 65534 }}
{{- printf "%d:%d" (int64 $uid) (int64 $gid) }}
{{- end }}

{{/* The values' image, or else the site's, or outside a site the pinned one. */}}
{{- define "inference.image" -}}
{{- if .Values.image }}
{{- .Values.image }}
{{- else }}
{{- lookup "v1" "ConfigMap" .Release.Namespace "site" | dig "data" "TRITON_IMAGE" "nvcr.io/nvidia/tritonserver:24.10-py3" }}
{{- end }}
{{- end }}

{{/* The values' image with rwmeta, or else the site's. */}}
{{- define "inference.rwmetaImage" -}}
{{- if .Values.rwmetaImage }}
{{- .Values.rwmetaImage }}
{{- else }}
{{- lookup "v1" "ConfigMap" .Release.Namespace "site" | dig "data" "RWMETA_RUNNER_IMAGE" "" | required "model.production needs the namespace of a team or a user, or else rwmetaImage" }}
{{- end }}
{{- end }}
