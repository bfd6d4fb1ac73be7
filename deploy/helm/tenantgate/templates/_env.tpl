{{/* A service's variables. The operator's come first, so that $(NAME) can refer to them, and each
     replaces the chart's of the same name. Takes root, name, settings and secrets. */}}
{{- define "tenantgate.serviceEnv" -}}
{{- $values := .root.Values -}}
{{- $variables := include "tenantgate.variables" .root | fromYaml -}}
{{- $_ := set $variables "DRAIN_DELAY_SECONDS" .settings.drainDelaySeconds -}}
{{- $_ := set $variables "DRAIN_SECONDS" .settings.drainSeconds -}}
{{- if or $values.privateCa.configMap $values.privateCa.secret -}}
  {{- $_ := set $variables "PRIVATE_CA_FILE" "/etc/tenantgate/ca/ca.crt" -}}
{{- end -}}
{{- if include "tenantgate.readsLock" (list .root .name) -}}
  {{- $path := $values.lockVolume.source | empty | ternary "tenantgate.lock" $values.lockVolume.path -}}
  {{- $_ := set $variables "TENANTGATE_LOCK" (print "/etc/tenantgate/lock/" $path) -}}
{{- end -}}
{{- if eq .name "report-api" -}}
  {{- $variables = merge $variables (include "tenantgate.reportApiVariables" .root | fromYaml) -}}
{{- end -}}

{{- $own := dict -}}
{{- range .settings.env }}{{ $_ := set $own .name . }}{{ end -}}
{{- range .settings.env -}}
{{- with get $own .name }}
{{ toYaml (list .) }}
{{- end -}}
{{- $_ := unset $own .name }}{{ $_ := unset $variables .name -}}
{{- end -}}
{{- range $name, $value := $variables }}
- {name: {{ $name }}, value: {{ $value | quote }}}
{{- end }}
{{- include "tenantgate.secretEnv" . -}}
{{- end -}}

{{/* report-api reads no config, so it is told what the config says of its provider. Their names sort
     after the demo's variables, to which they may refer. */}}
{{- define "tenantgate.reportApiVariables" -}}
{{- $provider := include "tenantgate.reportProvider" . | fromYaml -}}
{{- range $variable, $key := dict "ISSUER" "issuer" "ISSUER_INTERNAL_URL" "internal_url" "CLIENT_ID" "client_id" -}}
{{- with get $provider $key }}
{{- if kindIs "string" . }}
REPORT_API_{{ $variable }}: {{ quote . }}
{{- else if not (kindIs "map" .) }}
{{- fail (printf "Set the provider's %s in quotes: Helm reads it as a number or a boolean." $key) }}
{{- else if .env }}
REPORT_API_{{ $variable }}: $({{ .env }})
{{- else }}
REPORT_API_{{ $variable }}_FILE: {{ quote .file }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}
