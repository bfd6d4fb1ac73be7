{{- include "tenantgate.check" . -}}
{{- range $name, $service := include "tenantgate.services" . | fromYaml }}
{{- $id := list $ $name }}
{{- $settings := $service.settings }}
{{- $pod := dict "root" $ "settings" $settings "secrets" (include "tenantgate.secretsOf" (list $ $name $service) | fromYaml) }}
{{- $readsConfig := hasKey $service "configSecrets" }}
{{- $readsLock := include "tenantgate.readsLock" $id }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenantgate.name" $id }}
  {{- include "tenantgate.metadata" $id | nindent 2 }}
  {{- with $settings.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if not ($settings.autoscaling).enabled }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "tenantgate.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenantgate.selector" $id | nindent 8 }}
        tenantgate/metrics: "true"
        {{- with $settings.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with $settings.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tenantgate.podSpec" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $settings.drainDelaySeconds $settings.drainSeconds 5 }}
      topologySpreadConstraints:
        {{- with $settings.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "tenantgate.selector" $id | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- with $settings.initContainers }}
      initContainers: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ or $settings.image (include "tenantgate.image" $id) | quote }}
          {{- include "tenantgate.container" $pod | nindent 10 }}
          ports:
            {{- range $port, $number := $service.ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
            - {name: ops, containerPort: 9090}
          # Neither depends on a store or a provider once the service has started.
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          env: {{- include "tenantgate.serviceEnv" (merge (dict "name" $name) $pod) | trim | nindent 12 }}
          {{- with $settings.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            {{- include "tenantgate.volumeMounts" $pod | trim | nindent 12 }}
            {{- if $readsConfig }}
            - {name: config, mountPath: /etc/tenantgate/config, readOnly: true}
            {{- end }}
            {{- if $readsLock }}
            - {name: lock, mountPath: /etc/tenantgate/lock, readOnly: true}
            {{- end }}
      volumes:
        {{- include "tenantgate.volumes" $pod | trim | nindent 8 }}
        {{- if $readsConfig }}
        - name: config
          configMap: {name: {{ include "tenantgate.configMapName" (list $ "config") }}}
        {{- end }}
        {{- if $readsLock }}
        - name: lock
          {{- $.Values.lockVolume.source | default (dict "configMap" (dict "name" (include "tenantgate.configMapName" (list $ "lock")))) | toYaml | nindent 10 }}
        {{- end }}
{{- end }}
