{{- /* What values.schema.json cannot say. This renders nothing. */ -}}

{{- $bookies := int .Values.bookie.replicas }}
{{- $ensemble := int .Values.quorums.ensemble }}
{{- $write := int .Values.quorums.write }}
{{- $ack := int .Values.quorums.ack }}
{{- $class := default "ledger" (get .Values.settings "storage.class") }}
{{- if not $bookies }}
{{- if ne $class "diskless" }}
{{- fail (printf "bookie.replicas is 0, but topics of the class %s need bookies: put storage.class=diskless in settings" $class) }}
{{- end }}
{{- $name := include "varve.name" (dict "root" . "component" "bookie") }}
{{- if lookup "apps/v1" "StatefulSet" .Release.Namespace $name }}
{{- fail (printf "bookie.replicas=0 would remove the bookies undrained: decommission them, and delete the StatefulSet %s first" $name) }}
{{- end }}
{{- else if gt $write $bookies }}
{{- fail (printf "quorums.write is %d, so each entry needs that many bookies, but bookie.replicas is %d" $write $bookies) }}
{{- else if gt $ensemble $bookies }}
{{- fail (printf "quorums.ensemble is %d, so each ledger needs that many bookies, but bookie.replicas is %d" $ensemble $bookies) }}
{{- end }}
{{- if or (gt $write $ensemble) (gt $ack $write) }}
{{- fail (printf "quorums are %d/%d/%d, but must keep to ensemble >= write >= ack" $ensemble $write $ack) }}
{{- end }}

{{- if and (ne $class "ledger") (not (include "varve.hasObjectStore" .)) }}
{{- fail (printf "storage.class=%s needs objectStore.url, or an objectStore.existingSecret that has VARVE_OBJECT_STORE" $class) }}
{{- end }}

{{- with .Values.broker.autoscaling }}
{{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) }}
{{- fail "broker.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- if and .enabled (not (dig "requests" "cpu" "" $.Values.broker.resources)) }}
{{- fail "broker.autoscaling needs broker.resources.requests.cpu, of which its target is a share" }}
{{- end }}
{{- end }}

{{- with .Values.zookeeper.external }}
{{- if and .url .existingSecret }}
{{- fail "give zookeeper.external.url or zookeeper.external.existingSecret, not both" }}
{{- end }}
{{- end }}

{{- with .Values.security }}
{{- if and .tokens.oidc.issuer (not .tokens.oidc.audience) }}
{{- fail "security.tokens.oidc.issuer needs an audience, or the provider's tokens for any other service would be good here" }}
{{- end }}
{{- $given := or .tls.existingSecret .member.existingSecret .tokens.existingSecret .tokens.oidc.issuer .tokens.superUsers }}
{{- if and $given (not .enabled) }}
{{- fail "values under security are given, but would protect nothing: set security.enabled=true" }}
{{- end }}
{{- end }}

{{- with .Values.external }}
{{- if and .enabled .loadBalancerSourceRanges (ne .type "LoadBalancer") }}
{{- fail "external.loadBalancerSourceRanges needs external.type=LoadBalancer: a node port is open to whoever reaches the node" }}
{{- end }}
{{- end }}

{{- with .Values.kafkaProxy }}
{{- if .enabled }}
{{- $autoscaling := $.Values.broker.autoscaling }}
{{- $most := ternary $autoscaling.maxReplicas $.Values.broker.replicas $autoscaling.enabled | int }}
{{- if lt (int .brokers) (add $most 2 | int) }}
{{- fail (printf "kafkaProxy.brokers is %d, but needs to be %d: there can be %d brokers, and two more during an upgrade" (int .brokers) (add $most 2) $most) }}
{{- end }}
{{- if and $.Values.external.enabled (not .host) (not $.Values.external.hosts) }}
{{- fail "Kafka's clients are told where to connect, so kafkaProxy needs its host or one in external.hosts" }}
{{- end }}
{{- $first := include "varve.kafkaProxyPort" $ | int }}
{{- range $taken := list 6650 6652 8080 9092 }}
{{- if and (ge $taken $first) (le $taken (add $first $.Values.kafkaProxy.brokers | int)) }}
{{- fail (printf "kafkaProxy.port is %d, so its ports include %d, which the Services have already" $first $taken) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- range $part, $least := dict "broker" 256 "readOnlyBroker" 256 "bookie" 256 "zookeeper" 256 "scaler" 128 "jobs" 128 }}
{{- $resources := (index $.Values $part).resources }}
{{- $limit := dig "limits" "memory" "" $resources }}
{{- $request := dig "requests" "memory" "0Mi" $resources }}
{{- if and $limit (lt (include "varve.mebibytes" $limit | int) $least) }}
{{- fail (printf "%s.resources.limits.memory is %s, but it needs at least %dMi" $part $limit $least) }}
{{- end }}
{{- if and $limit (lt (include "varve.mebibytes" $limit | int) (include "varve.mebibytes" $request | int)) }}
{{- fail (printf "%s.resources.limits.memory is %s, which is below its request of %s" $part $limit $request) }}
{{- end }}
{{- end }}

{{- range $claim, $size := dict "journal" .Values.bookie.journal.size "data" .Values.bookie.data.size }}
{{- if lt (include "varve.mebibytes" $size | int) 512 }}
{{- fail (printf "bookie.%s.size is %s, but it needs at least 512Mi" $claim $size) }}
{{- end }}
{{- end }}
