image:
  # Build it from the repository's Dockerfile, and put it where your nodes can pull it.
  repository: varve
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
# Names of existing Secrets.
imagePullSecrets: []

# Starts the name of every object. By default it is made from the release's name.
fullnameOverride: ""
clusterDomain: cluster.local
# Use "::" in a cluster whose pods have IPv6 addresses.
bind: 0.0.0.0
logLevel: info

# Each entry goes to `write` of `ensemble` bookies, and is confirmed by `ack` of them.
quorums:
  ensemble: 3
  write: 3
  ack: 2

# What every topic inherits, such as `retention.ms: 30d`. A change restarts the brokers, one by one.
settings: {}

# Where tiered topics keep their history, and diskless ones everything. Only brokers reach it, and the pod for restores.
objectStore:
  # s3://BUCKET/PREFIX
  url: ""
  # For a server other than Amazon's, such as https://storage.googleapis.com.
  endpoint: ""
  region: ""
  # Its keys become variables: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and any other AWS_* or VARVE_OBJECT_STORE.
  existingSecret: ""
  # For workload identity, such as eks.amazonaws.com/role-arn. They go on an account that only those pods have.
  serviceAccountAnnotations: {}

zones:
  # Each pod reads its node's topology.kubernetes.io/zone label. That takes a ClusterRole which can get nodes.
  fromNodes: true
  # With DoNotSchedule, a pod waits rather than unbalance the zones.
  whenUnsatisfiable: ScheduleAnyway

broker:
  # Ignored under autoscaling.
  replicas: 2
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    # Of the CPU request. A broker is one event loop, so request no more than one CPU.
    targetCpuPercent: 70
  # Caches follow the memory limit.
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }
  # backfill-rate, diskless-flush-bytes, diskless-flush-time, max-message-bytes, max-role-connections, metrics-topics,
  # session-timeout, table-sources or zone, as `varve broker` takes them.
  options: {}
  # Names of existing Secrets, whose keys become variables.
  envFromSecrets: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# They own nothing, and serve readers straight from the bookies, under a Service of their own.
readOnlyBroker:
  replicas: 0
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }
  options: {}
  envFromSecrets: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

bookie:
  # Lowering it drains the highest-numbered bookies before their pods go. Their claims are kept.
  # With 0 there are none, and no scaler: see values-diskless.yaml.
  replicas: 3
  # Kubernetes does not let these change after installation. An empty class is the cluster's default.
  journal: { size: 1Gi, storageClass: "" }
  data: { size: 20Gi, storageClass: "" }
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 1Gi }
  # max-disk-bytes, min-free-bytes, repair-grace, repair-rate, scrub-interval, session-timeout or zone.
  options: {}
  envFromSecrets: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The pod that keeps the bookies at their count, and restarts them for upgrades.
scaler:
  resources:
    requests: { cpu: 10m, memory: 96Mi }
    limits: { memory: 256Mi }
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The pods that make Secrets and backups.
jobs:
  resources:
    requests: { cpu: 10m, memory: 96Mi }
    limits: { memory: 1Gi }
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

zookeeper:
  # Give one of these to use a ZooKeeper of your own, and none is installed.
  external:
    # zk://HOST:PORT[,HOST:PORT]/ROOT
    url: ""
    # An existing Secret that has the URL under `secretKey`.
    existingSecret: ""
    secretKey: url
  # 1 or 3, for good: new members could outvote the one that has the data.
  replicas: 3
  image: zookeeper:3.9.4
  data: { size: 4Gi, storageClass: "" }
  # Its heap is half of the memory limit.
  resources:
    requests: { cpu: 50m, memory: 256Mi }
    limits: { memory: 1Gi }
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

security:
  # TLS, mutual authentication between members, a ZooKeeper login, and tokens. A Job makes each Secret that is not
  # given below, and renews the certificates that it made.
  enabled: false
  tls:
    # With tls.crt, tls.key and ca.crt, as cert-manager writes them. docs/kubernetes.md lists the names it needs.
    existingSecret: ""
    # Lookups name a broker as A-B-C-D.NAMESPACE.pod.cluster.local, which a certificate can cover. If your DNS has no
    # such names, turn this off, and have clients that check host names use port 6652, or kafkaProxy.
    podNames: true
  member:
    # With the same three keys, for both server and client use.
    existingSecret: ""
    # The DNS name that makes a certificate a member's. By default it is member.RELEASE.NAMESPACE.svc.
    name: ""
  tokens:
    # With `keys` to check tokens by, and for `helm test` and the ServiceMonitor, `admin-token` and `monitor-token`.
    existingSecret: ""
    # Roles, besides varve:admin and varve:monitor.
    superUsers: []
    monitors: []
    # An OpenID Connect provider, whose tokens are then good too.
    oidc: { issuer: "", audience: "", roleClaim: sub }
  login:
    # With ZooKeeper's USER:PASSWORD under `login`. It is used even while `enabled` is false.
    existingSecret: ""

# Copies of the metadata, on a claim that outlives the release. docs/kubernetes.md says how to restore one.
backup:
  enabled: false
  schedule: "0 * * * *"
  keep: 48
  claim: { size: 2Gi, storageClass: "" }
  existingClaim: ""

# One address for clients outside the cluster.
external:
  enabled: false
  # The DNS names and IP addresses by which they come, for the certificate and for the admin API's check of Host.
  hosts: []
  # Or NodePort.
  type: LoadBalancer
  # 0 lets Kubernetes choose.
  nodePort: 0
  # Opens the admin API there too.
  http: false
  httpNodePort: 0
  loadBalancerSourceRanges: []
  annotations: {}

# A way in for Kafka clients that cannot reach the pods: a row of ports on the brokers' Service, and on the external one.
kafkaProxy:
  enabled: false
  # What they are told to connect to. By default the first of external.hosts, or localhost for `kubectl port-forward`.
  host: ""
  # The first port, to which they bootstrap. 0 means 9100, or 30700 if external.type is NodePort.
  port: 0
  # One more port for each. It needs to be two more than broker.replicas, or than the autoscaler's most.
  brokers: 8

# Only this release's pods reach ZooKeeper, the bookies and the brokers' control port.
networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the brokers, and those that may scrape metrics. None means anyone,
  # but if you name clients, name monitors too: a broker's metrics share a port with its admin API.
  clients: []
  monitors: []

metrics:
  # It needs the Prometheus operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # The alerts, for the Prometheus operator. They cover every release, so turn them on in one.
  prometheusRule:
    enabled: false
    labels: {}
    # Where you keep docs/runbook.md, for each alert's link.
    runbookUrl: docs/runbook.md
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  dashboard:
    enabled: false
    labels: { grafana_dashboard: "1" }

# These meet the "restricted" Pod Security Standard. Where the platform picks ids, set the three to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
