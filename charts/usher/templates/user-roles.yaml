{{- /* Verbs are spelt out, since "*" would include act-as. */ -}}
{{- $name := include "usher.fullname" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "usher.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays, workloadassignments]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "usher.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Only the operator writes these.
  - apiGroups: [usher.dev]
    resources: [workloadassignments]
    verbs: [get, list, watch]
---
# For a RoleBinding, in place of edit: its holder gets pods through Usher only, so policies bind them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-tenant
  labels: {{- include "usher.labels" . | nindent 4 }}
rules:
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Only the operator writes these.
  - apiGroups: [usher.dev]
    resources: [workloadassignments]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, services, persistentvolumeclaims, events, resourcequotas, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [get, list, watch]
  # Usher never grows or deletes a home, so its user does.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # `usher connect` reads the server's token and forwards a port.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  {{- /* A release that is upgraded with --reuse-values has no such value, and gets the default. */}}
  {{- if dig "tenantExec" true .Values.rbac }}
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  {{- end }}
---
# For a hub or a GitOps controller, which makes requests in other users' names. It is never aggregated.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-act-as
  labels: {{- include "usher.labels" . | nindent 4 }}
rules:
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays, workloadassignments]
    verbs: [act-as]
