image:
  # Usher is in no public registry: build the Dockerfile, push it to yours and name it here.
  repository: localhost/usher
  # Empty: the chart's appVersion.
  tag: ""
  # sha256:...; it outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads and the others stand by.
replicas: 2

# debug, info, warning or error.
logLevel: info
# The most calls a second to the API server.
apiQps: 500
# What the pods run that ask an autoscaler for nodes.
placeholderImage: registry.k8s.io/pause:3.10
extraEnv: []

# A burst takes 0.3 of a core, and 5,000 nodes with 10,000 requests take a third of the limit.
# See docs/reference/performance.md.
resources:
  requests: {cpu: 300m, memory: 256Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
# Empty: the replicas prefer different nodes.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}

# These two meet the restricted Pod Security standard.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

crds:
  # They stay after `helm uninstall`, since deleting a CRD deletes every request and its pods.
  install: true

rbac:
  # Let holders of Kubernetes' view, edit and admin roles see and make requests.
  aggregate: true
  # Let holders of usher-tenant run commands in the pods of their namespace.
  tenantExec: true
  # Let the operator copy the last lines of a failed attempt's logs to the request's status.
  readLogs: true

admissionPolicy:
  # Refuse a request whose spec.user is someone else, unless the caller holds the verb act-as.
  # The same goes for the annotation usher.dev/user of a pod or a pod template.
  # Also refuse a pod that claims to be Usher's, and an edit of the labels that say so.
  enabled: true
  # Let only a request's user delete it, and those who hold the verb act-as or delete-any, as administrators do.
  ownerOnlyDeletion: false

# For Jobs and other controllers' pods, which go through Usher if they have the gate usher.dev/assignment.
gate:
  # In the chosen namespaces, refuse a pod or a template that asks for accelerators and lacks the gate.
  require: false
  # Warn in place of refusing, to find out who would be refused.
  warnOnly: false
  # In the chosen namespaces, add the gate to such pods. It needs MutatingAdmissionPolicy.
  add: false
  # A namespace is chosen if it is named here, or if the selector matches it.
  namespaces: []
  # Such as {matchLabels: {example.com/gpus: usher}}. It never matches kube-system or the release's namespace.
  namespaceSelector: {}
  # Accelerators under resource names that Usher does not know, such as example.com/npu.
  extraResources: []
  # More kinds whose pod templates are checked, such as
  # {group: kubeflow.org, kind: TFJob, resource: tfjobs, templates: [spec.tfReplicaSpecs.*.template]}
  extraKinds: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

fullnameOverride: ""
