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

{{- /* The egress rule for an entry of networkPolicy.hosts. Takes root and the entry. A NetworkPolicy
       cannot match a name, so one outside the cluster stands for every public address. */ -}}
{{- define "tenantgate.egressRule" -}}
{{- $root := first . -}}
{{- $entry := last . -}}
{{- $settings := $root.Values.networkPolicy -}}
{{- if $entry.cidr -}}
to: [{ipBlock: {cidr: {{ quote $entry.cidr }}}}]
ports: [{port: {{ $entry.port }}}]
{{- else if not (hasKey $entry "namespace") -}}
to: {{ toJson $settings.internet }}
ports: [{port: {{ $entry.port }}}]
{{- else -}}
{{- $labels := dict "kubernetes.io/metadata.name" ($entry.namespace | default $root.Release.Namespace) -}}
to: [{namespaceSelector: {{ eq $entry.namespace "*" | ternary dict (dict "matchLabels" $labels) | toJson }}}]
{{- /* A policy sees the pod's port, and a URL has the Service's. */}}
{{- with get $settings.podPorts $entry.host }}
ports: [{port: {{ . }}}]
{{- end -}}
{{- end -}}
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
{{- $key := $pod.values | default "" }}
{{- $hostRules := list }}
{{- $byName := list }}
{{- range concat (get $peers.hosts $key | default list) (get $peers.moreHosts $key | default list) }}
  {{- if and $peers.cilium.enabled .host (not (hasKey . "namespace")) }}
    {{- $match := dict (contains "*" .host | ternary "matchPattern" "matchName") .host }}
    {{- $ports := list (dict "port" (toString .port) "protocol" "TCP") }}
    {{- $byName = append $byName (dict "toFQDNs" (list $match) "toPorts" (list (dict "ports" $ports))) }}
  {{- else }}
    {{- $hostRules = append $hostRules (include "tenantgate.egressRule" (list $ .) | fromYaml) }}
  {{- end }}
{{- end }}
{{- /* Cilium learns addresses from the DNS replies that it inspects, and a plain rule would undo that. */}}
{{- $egress := empty $byName | ternary ($peers.to.dns | default list) list }}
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
  {{- if not (and (hasKey $peers.hosts $key) (has . (list "backends" "clientDocuments" "identityProviders"))) }}
    {{- $egress = concat $egress (get $peers.to . | default list) }}
  {{- end }}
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
  egress: {{- concat $egress $hostRules ($pod.egress | default list) | uniq | toYaml | nindent 4 }}
{{- if $byName }}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata:
  name: {{ include "tenantgate.name" (list $ $name) }}
  {{- include "tenantgate.metadata" (list $ $name) | nindent 2 }}
spec:
  endpointSelector:
    matchLabels: {{- include "tenantgate.selector" (list $ $name) | nindent 6 }}
  egress:
    - toEndpoints: {{- toYaml $peers.cilium.dns | nindent 8 }}
      toPorts:
        - ports: [{port: "53", protocol: ANY}]
          rules: {dns: [{matchPattern: "*"}]}
    {{- $byName | uniq | toYaml | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
