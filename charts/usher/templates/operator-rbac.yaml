{{- $name := include "usher.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "usher.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator
  labels: {{- include "usher.labels" . | nindent 4 }}
rules:
  # What a placement depends on.
  - apiGroups: [""]
    resources: [nodes, namespaces, resourcequotas, limitranges, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, resourceclaims]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [usher.dev]
    resources: [assignmentpolicies, assignmentcatalogs]
    verbs: [list, watch]
  # Of what people write, the operator writes the status and nothing else.
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays]
    verbs: [get, list, watch]
  - apiGroups: [usher.dev]
    resources: [serverassignments/status, batchsessions/status, assignmentpolicies/status, assignmentcatalogs/status]
    verbs: [patch]
  - apiGroups: [usher.dev]
    resources: [sessionarrays/status]
    verbs: [patch]
  # The sessions that it makes for an array.
  - apiGroups: [usher.dev]
    resources: [batchsessions]
    verbs: [create, patch, delete]
  # Its record of each group of gated pods. A Job says how large its group is.
  - apiGroups: [usher.dev]
    resources: [workloadassignments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [usher.dev]
    resources: [workloadassignments/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  # An eviction, unlike a deletion, tells a pod's controller that the pod was not at fault.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- if dig "readLogs" true .Values.rbac }}
  # The last lines of a failed attempt, which it copies to the request's status.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- end }}
  # What it makes for a request.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, create]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get, list, watch, create, delete]
  # Kubernetes can require the right to delete an object for setting its owner, as on a restored Service.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  # The Events of a pod say why it does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
  # A server's token is derived from a key, so no tenant's Secret is ever read.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-operator
  labels: {{- include "usher.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "usher.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [usher]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-token-key]
    verbs: [get]
  # The history of what has been used, and the evidence about bad nodes.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [usher-bad-nodes, usher-usage{{ range until 32 }}, usher-usage-{{ . }}{{ end }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "usher.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
