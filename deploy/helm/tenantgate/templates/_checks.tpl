{{/* Each template that reads the config calls this first, so that the sentence is what fails. */}}
{{- define "tenantgate.check" -}}
{{- $v := .Values -}}
{{- if not $v.host -}}
  {{- fail "Set host to the name that users will reach, such as mcp.example.com." -}}
{{- end -}}
{{- if not (or $v.existingSecret $v.evaluation.enabled) -}}
  {{- fail "Set existingSecret to the name of a Secret with the lines of `tenantgate keys`, TENANTGATE_DATABASE_URL, REDIS_URL and the config's secrets." -}}
{{- end -}}
{{- include "tenantgate.checkConfig" . -}}
{{- include "tenantgate.checkLock" . -}}
{{- include "tenantgate.checkVariables" . -}}
{{- if and $v.httpRoute.enabled (not $v.httpRoute.parentRefs) -}}
  {{- fail "Set httpRoute.parentRefs to the Gateway that should serve the host, such as [{name: public, namespace: gateways}]." -}}
{{- end -}}
{{- if and $v.privateCa.configMap $v.privateCa.secret -}}
  {{- fail "Set either privateCa.configMap or privateCa.secret." -}}
{{- end -}}
{{- if and $v.evaluation.enabled (not $v.reportApi.enabled) -}}
  {{- fail "Set reportApi.enabled to true: the evaluation install seeds and serves its reports." -}}
{{- end -}}
{{- end -}}

{{- define "tenantgate.checkConfig" -}}
{{- $text := include "tenantgate.config" . -}}
{{- $config := fromYaml $text -}}
{{- $url := include "tenantgate.publicUrl" . -}}
{{- if or (not $text) (not (contains "\n" $text | or (hasPrefix "{" $text))) -}}
  {{- fail "Set config to the text of your tenantgate.yaml: --set-file config=tenantgate.yaml" -}}
{{- end -}}
{{- if $config.Error -}}
  {{- fail (printf "Correct the config, which is not YAML: %s" $config.Error) -}}
{{- end -}}
{{- if and (kindIs "string" $config.public_url) (ne (trimSuffix "/" $config.public_url) $url) -}}
  {{- fail (printf "Set the config's public_url to {env: TENANTGATE_PUBLIC_URL}, or correct host: one says %s and the other %s." $config.public_url $url) -}}
{{- end -}}
{{- if and .Values.reportApi.enabled (not (include "tenantgate.reportProvider" . | fromYaml)) -}}
  {{- fail (printf "Set reportApi.enabled and jobWorker.enabled to false if you bring your own API. Otherwise set reportApi.provider to one of the config's providers: it has none named %s." .Values.reportApi.provider) -}}
{{- end -}}
{{- end -}}

{{- define "tenantgate.checkLock" -}}
{{- $lock := include "tenantgate.lock" . -}}
{{- if .Values.lockVolume.source -}}
  {{- if $lock }}{{ fail "Set either lock or lockVolume.source." }}{{ end -}}
{{- else if not (contains "\"config_hash\"" $lock) -}}
  {{- fail "Set lock to the text of the file that `tenantgate lock` writes: --set-file lock=tenantgate.lock" -}}
{{- else if gt (len $lock) 1000000 -}}
  {{- fail "Set lockVolume.source in place of lock: at over 1 MB, it is too big for a ConfigMap." -}}
{{- end -}}
{{- end -}}

{{/* Each service that reads the config needs the variables that it refers to, but only its own
     secrets, and only the gateway needs the backends', but for an OAuth client's id. None needs
     lock_auth. What envFrom holds cannot be seen from here. */}}
{{- define "tenantgate.checkVariables" -}}
{{- $services := include "tenantgate.services" . | fromYaml -}}
{{- $config := include "tenantgate.config" . | fromYaml -}}
{{- $shared := include "tenantgate.variables" . | fromYaml -}}
{{- $clients := list -}}
{{- range $config.backends -}}
  {{- if kindIs "map" . -}}
    {{- $_ := unset . "lock_auth" -}}
    {{- if kindIs "map" .auth }}{{ $clients = append $clients .auth.oauth }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $service := $services -}}
  {{- $secrets := include "tenantgate.secretsOf" (list $ $name (set (deepCopy $service) "settings" (omit $service.settings "env"))) -}}
  {{- $shared = merge $shared (fromYaml $secrets) -}}
{{- end -}}
{{- range $name, $service := $services -}}
  {{- $known := deepCopy $shared -}}
  {{- range $service.settings.env }}{{ $_ := set $known (trimSuffix "_FILE" .name) true }}{{ end -}}
  {{- $read := eq $name "gateway" | ternary $config (list (omit $config "backends") $clients) -}}
  {{- range regexFindAll `\{"env":"\w+"\}` (toJson $read) -1 -}}
    {{- $variable := (fromJson .).env -}}
    {{- if and $service.configSecrets (not $service.settings.envFrom) (not (hasKey $known $variable)) -}}
      {{- fail (printf "Set %s under common.env: the config refers to it, and it is neither a secret nor set by the chart." $variable) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
