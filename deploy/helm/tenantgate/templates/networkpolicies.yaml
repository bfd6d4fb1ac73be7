{{- /* Each kind of pod, with the `calls` and `reaches` of files/services.yaml. */ -}}
{{- define "tenantgate.pods" -}}
{{- $pods := include "tenantgate.services" . | fromYaml -}}
{{- $_ := set $pods "migrate" (dict "reaches" (list "postgres")) -}}
{{- $_ := set $pods "test" (dict "calls" (dict "gateway" 8080)) -}}
{{- if .Values.evaluation.enabled -}}
  {{- $pods = merge $pods (.Files.Get "files/evaluation.yaml" | fromYaml) -}}
  {{- $bundled := dict "postgres" (dict "postgres" 5432) "redis" (dict "redis" 6379) "identityProviders" (dict "idp" 8080) -}}
  {{- range $pod := $pods -}}
    {{- range $pod.reaches -}}
      {{- $_ := set $pod "calls" (merge dict ($pod.calls | default dict) (get $bundled . | default dict)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toYaml $pods }}
{{- end -}}

{{- if .Values.networkPolicy.enabled }}
{{- $peers := .Values.networkPolicy }}
{{- $pods := include "tenantgate.pods" . | fromYaml }}
{{- $routes := include "tenantgate.routes" . | fromYaml }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tenantgate.name" (list . "default-deny") }}
  {{- include "tenantgate.metadata" (list . "default-deny") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tenantgate.releaseSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]

{{- range $name, $pod := $pods }}
{{- $ingress := list }}
{{- $egress := $peers.to.dns | default list }}
{{- range $otherName, $other := $pods }}
  {{- $peer := list (dict "podSelector" (dict "matchLabels" (include "tenantgate.selector" (list $ $otherName) | fromYaml))) }}
  {{- with dig "calls" $name "" $other }}
    {{- $ingress = append $ingress (dict "from" $peer "ports" (list (dict "port" .))) }}
  {{- end }}
  {{- with dig "calls" $otherName "" $pod }}
    {{- $egress = append $egress (dict "to" $peer "ports" (list (dict "port" .))) }}
  {{- end }}
{{- end }}
{{- /* An empty `from` would let everyone in, so a rule with no peers is left out. */}}
{{- if and (hasKey $routes $name) $peers.from.ingressController }}
  {{- $ingress = append $ingress (dict "from" $peers.from.ingressController "ports" (list (dict "port" 8080))) }}
{{- end }}
{{- if and $pod.hasAdminApi $peers.from.administrators }}
  {{- $ingress = append $ingress (dict "from" $peers.from.administrators "ports" (list (dict "port" 8081))) }}
{{- end }}
{{- $watchers := concat ($peers.from.prometheus | default list) ($peers.from.healthChecks | default list) }}
{{- if and $pod.settings $watchers }}
  {{- $ingress = append $ingress (dict "from" $watchers "ports" (list (dict "port" 9090))) }}
{{- end }}
{{- range $pod.reaches }}
  {{- $egress = concat $egress (get $peers.to . | default list) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tenantgate.name" (list $ $name) }}
  {{- include "tenantgate.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tenantgate.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress: {{- toYaml $ingress | nindent 4 }}
  egress: {{- concat $egress ($pod.egress | default list) | uniq | toYaml | nindent 4 }}
{{- end }}
{{- end }}
