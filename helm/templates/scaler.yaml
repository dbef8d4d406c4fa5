{{- if .Values.bookie.replicas }}
{{- $part := dict "root" . "component" "scaler" "values" .Values.scaler "uses" (list "tls" "member" "login") }}
{{- $name := include "varve.name" $part }}
{{- $bookies := include "varve.name" (dict "root" . "component" "bookie") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
spec:
  replicas: 1
  # Two would pull different ways.
  strategy: {type: Recreate}
  # It is ready once the bookies are updated and at their count, and a drain can take a day.
  progressDeadlineSeconds: 86400
  selector:
    matchLabels:
      {{- include "varve.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- /* Any change to the bookies restarts it, so that it is not ready until they all have that change. */}}
      {{- $checksum := dict "checksum/bookies" (include (print .Template.BasePath "/bookies.yaml") . | sha256sum) }}
      {{- $marked := dict "podLabels" $part.values.podLabels "podAnnotations" (merge $checksum (default dict $part.values.podAnnotations)) }}
      {{- include "varve.podMetadata" (dict "root" . "component" "scaler" "values" $marked) | nindent 6 }}
    spec:
      {{- include "varve.podSettings" $part | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - {{- include "varve.container" $part | nindent 10 }}
          args: [bookie, scaler, --stateful-set={{ $bookies }}, --bookies={{ .Values.bookie.replicas }}]
          env:
            {{- include "varve.sessionEnv" $part | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
          {{- include "varve.probes" $part | nindent 10 }}
          {{- include "varve.volumeMounts" $part | nindent 10 }}
      {{- include "varve.volumes" $part | nindent 6 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [statefulsets/scale]
    resourceNames: [{{ $bookies }}]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ $bookies }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    resourceNames:
      {{- range until (int .Values.bookie.replicas) }}
      - {{ $bookies }}-{{ . }}
      {{- end }}
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
