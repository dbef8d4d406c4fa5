{{- if .Values.bookie.replicas }}
{{- $part := dict "root" . "component" "bookie" "values" .Values.bookie "uses" (list "tls" "member" "login") }}
{{- $_ := set $part "mounts" (list (dict "name" "journal" "mountPath" "/volumes/journal") (dict "name" "data" "mountPath" "/volumes/data")) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
spec:
  # There is no `replicas`: the scaler sets it, so that no pod goes before its bookie has been drained.
  serviceName: {{ include "varve.name" $part }}
  podManagementPolicy: Parallel
  # The scaler does updates too, since Kubernetes would restart one bookie while a lower-numbered one is down.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels:
      {{- include "varve.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "varve.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "varve.podSettings" $part | nindent 6 }}
      {{- include "varve.spread" $part | nindent 6 }}
      {{- include "varve.zoneAccount" $part | nindent 6 }}
      terminationGracePeriodSeconds: 35
      containers:
        - {{- include "varve.container" $part | nindent 10 }}
          # Kubernetes starts no pod without its mounts, so an empty one is a new disk.
          args: [bookie, --data-dir=/volumes/data, --journal-dir=/volumes/journal, --replace-lost-disk]
          env:
            - name: VARVE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- include "varve.memberEnv" $part | nindent 12 }}
          ports:
            - {name: bookie, containerPort: 3181}
            - {name: grpc, containerPort: 3182}
            - {name: http, containerPort: 8000}
          {{- include "varve.probes" $part | nindent 10 }}
          {{- include "varve.volumeMounts" $part | nindent 10 }}
      {{- include "varve.volumes" $part | nindent 6 }}
  volumeClaimTemplates:
    - {{- include "varve.claim" (dict "name" "journal" "claim" .Values.bookie.journal) | nindent 6 }}
    - {{- include "varve.claim" (dict "name" "data" "claim" .Values.bookie.data) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "varve.metadata" $part | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "varve.selector" $part | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
{{ include "varve.disruptionBudget" $part }}
{{- end }}
