{{/* What the values and the config amount to. Structures are returned as YAML. */}}

{{- define "tenantgate.config" -}}
{{ .Values.config | default (.Values.evaluation.enabled | ternary (.Files.Get "files/demo/tenantgate.yaml") "") }}
{{- end -}}

{{- define "tenantgate.lock" -}}
{{- $isDemo := and .Values.evaluation.enabled (not .Values.config) (not .Values.lockVolume.source) -}}
{{ .Values.lock | default ($isDemo | ternary (.Files.Get "files/demo/tenantgate.lock") "") }}
{{- end -}}

{{/* (list root name) gives "true" for a service that reads the lock. It says where the provider of a
     backend with auth.oauth is, which the broker and the verifier need to know too. */}}
{{- define "tenantgate.readsLock" -}}
{{- $name := index . 1 -}}
{{- $reads := eq $name "gateway" -}}
{{- range (include "tenantgate.config" (first .) | fromYaml).backends -}}
  {{- if and (kindIs "map" .) (kindIs "map" .auth) (hasKey .auth "oauth") -}}
    {{- $reads = has $name (list "gateway" "token-broker" "user-verifier") -}}
  {{- end -}}
{{- end -}}
{{- if $reads }}true{{ end -}}
{{- end -}}

{{/* The entries of files/services.yaml that are switched on, each with its merged `settings`. */}}
{{- define "tenantgate.services" -}}
{{- $services := dict -}}
{{- range $name, $service := .Files.Get "files/services.yaml" | fromYaml -}}
  {{- $own := get $.Values $service.values -}}
  {{- $settings := mergeOverwrite (deepCopy $.Values.common) (deepCopy $own) -}}
  {{- range list "env" "envFrom" "volumes" "volumeMounts" "initContainers" -}}
    {{- $_ := set $settings . (concat (get $.Values.common . | default list) (get $own . | default list)) -}}
  {{- end -}}
  {{- if not $.Values.redis.enabled }}{{ $_ := set $service "reaches" (without $service.reaches "redis") }}{{ end -}}
  {{- if and (eq $name "gateway") $.Values.adminApi.enabled -}}
    {{- $_ := set $service "hasAdminApi" true -}}
    {{- $_ := set $service "secrets" (append $service.secrets "TENANTGATE_ADMIN_KEY") -}}
  {{- end -}}
  {{- if dig "enabled" true $own -}}
    {{- $_ := set $services $name (set $service "settings" $settings) -}}
  {{- end -}}
{{- end -}}
{{ toYaml $services }}
{{- end -}}

{{/* The provider whose tokens report-api accepts. */}}
{{- define "tenantgate.reportProvider" -}}
{{- $config := include "tenantgate.config" . | fromYaml -}}
{{ get ($config.providers | default dict) .Values.reportApi.provider | default dict | toYaml }}
{{- end -}}

{{/* (list root name service) gives a map from each of its secret variables to its key in the Secret. */}}
{{- define "tenantgate.secretsOf" -}}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $service := index . 2 -}}
{{- $config := include "tenantgate.config" $root | fromYaml -}}
{{- $secrets := dict -}}
{{- range $service.secrets }}{{ $_ := set $secrets . . }}{{ end -}}
{{- range $service.configSecrets -}}
  {{- $path := splitList "." . -}}
  {{- range $value := get $config (first $path) | default dict -}}
    {{- range rest $path -}}
      {{- if kindIs "map" $value }}{{ $value = get $value . }}{{ end -}}
    {{- end -}}
    {{- if and (kindIs "map" $value) $value.env }}{{ $_ := set $secrets $value.env $value.env }}{{ end -}}
    {{- if and (kindIs "map" $value) $value.file -}}
      {{- $isMounted := false -}}
      {{- range $service.settings.volumeMounts }}{{ $isMounted = or $isMounted (hasPrefix .mountPath $value.file) }}{{ end -}}
      {{- if not $isMounted -}}
        {{- fail (printf "Set %s.volumes and %s.volumeMounts to hold %s, or write that secret as {env: NAME} and put it in the Secret." $service.values $service.values $value.file) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if has "redis" $service.reaches -}}
  {{- $_ := set $secrets "REDIS_URL" "REDIS_URL" -}}
{{- end -}}
{{- if and (eq $name "report-api") $root.Values.reportApi.introspection -}}
  {{- $key := include "tenantgate.reportProvider" $root | fromYaml | dig "client_secret" "env" "" -}}
  {{- $_ := set $secrets "REPORT_API_CLIENT_SECRET" (required "For reportApi.introspection, write its provider's client_secret as {env: NAME}." $key) -}}
{{- end -}}
{{- if and (eq $name "report-api") $root.Values.reportApi.clerkWebhooks -}}
  {{- $_ := set $secrets "REPORT_API_CLERK_WEBHOOK_SECRET" "REPORT_API_CLERK_WEBHOOK_SECRET" -}}
{{- end -}}
{{/* What the operator sets by hand, such as from another Secret, is not looked for in this one. */}}
{{- range $service.settings.env }}{{ $_ := unset $secrets (trimSuffix "_FILE" .name) }}{{ end -}}
{{ toYaml $secrets }}
{{- end -}}

{{/* The variables that the chart sets for every service. */}}
{{- define "tenantgate.variables" -}}
TENANTGATE_PUBLIC_URL: {{ include "tenantgate.publicUrl" . }}
TENANTGATE_GATEWAY_URL: http://{{ include "tenantgate.name" (list . "gateway") }}:8081
TENANTGATE_BROKER_URL: http://{{ include "tenantgate.name" (list . "token-broker") }}:8081
{{- if .Values.reportApi.enabled }}
TENANTGATE_REPORT_API_URL: http://{{ include "tenantgate.name" (list . "report-api") }}:8080
{{- end }}
{{- if .Values.evaluation.enabled }}
DEMO_ISSUER: {{ include "tenantgate.publicUrl" . }}/idp
DEMO_ISSUER_INTERNAL_URL: http://{{ include "tenantgate.name" (list . "idp") }}:8080/idp
{{- end }}
{{- end -}}

{{/* The public paths of each pod that has some. All but / are prefixes. */}}
{{- define "tenantgate.routes" -}}
gateway: [/mcp, /oauth, /.well-known]
user-verifier: [/, /auth, /account, /v1/auth]
{{- if and .Values.reportApi.enabled .Values.reportApi.public }}
report-api: [/api]
{{- else if and .Values.reportApi.enabled .Values.reportApi.clerkWebhooks }}
report-api: [/api/webhooks]
{{- end }}
{{- if .Values.evaluation.enabled }}
idp: [/idp]
{{- end }}
{{- end -}}

{{- define "tenantgate.mcpUrls" -}}
{{- range $name, $_ := (include "tenantgate.config" . | fromYaml).endpoints }}
- {{ include "tenantgate.publicUrl" $ }}/mcp{{ if ne $name "default" }}/{{ $name }}{{ end }}
{{- end }}
{{- end -}}
