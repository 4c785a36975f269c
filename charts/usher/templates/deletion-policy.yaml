{{- /* A release that is upgraded with --reuse-values has no such value, and gets the default. */}}
{{- if dig "ownerOnlyDeletion" false .Values.admissionPolicy -}}
{{- $name := printf "%s-own-deletion" (include "usher.fullname" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [usher.dev]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [serverassignments, batchsessions, sessionarrays]
  matchConditions:
    # The control plane deletes what has lost its owner or its namespace, and the operator an array's old sessions.
    - name: not-the-control-plane-or-the-operator
      expression: >-
        !(request.userInfo.username in [
          'system:kube-controller-manager',
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller',
          {{ include "usher.operatorUser" . | squote }}])
  variables:
    - name: user
      expression: >-
        request.resource.resource == 'sessionarrays'
          ? oldObject.?spec.?session.?user.orValue('') : oldObject.?spec.?user.orValue('')
  validations:
    # Whoever may create a request for someone else, as a GitOps controller does, may also prune it.
    - expression: >-
        variables.user == ''
        || variables.user.lowerAscii() == request.userInfo.username.lowerAscii()
        || authorizer.requestResource.check('act-as').allowed()
        || authorizer.requestResource.check('delete-any').allowed()
      reason: Forbidden
      message: it belongs to someone else, and you do not hold the verb delete-any
      messageExpression: >-
        'it belongs to "' + variables.user + '" and you are "' + request.userInfo.username
        + '": to delete a request of someone else you need the verb delete-any on ' + request.resource.resource
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
# For those who clean up after others. The administrators of a namespace have it through Kubernetes' admin role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "usher.fullname" . }}-delete-any
  labels:
    {{- include "usher.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - apiGroups: [usher.dev]
    resources: [serverassignments, batchsessions, sessionarrays]
    verbs: [delete, deletecollection, delete-any]
{{- end }}
