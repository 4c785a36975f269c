{{- if .Values.admissionPolicy.enabled -}}
{{- $name := printf "%s-own-user" (include "usher.fullname" .) -}}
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
        operations: [CREATE, UPDATE]
        resources: [serverassignments, batchsessions, sessionarrays]
  matchConditions:
    # The garbage collector ends a foreground or orphaning deletion with an edit. Refused, it would never end.
    - name: not-the-control-plane
      expression: >-
        request.operation != 'UPDATE' || !(request.userInfo.username in [
          'system:kube-controller-manager',
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:storage-version-migrator-controller'])
  variables:
    # The CRDs keep spec.user from changing, so the new object also says whose the old one was.
    - name: field
      expression: "request.resource.resource == 'sessionarrays' ? 'spec.session.user' : 'spec.user'"
    - name: user
      expression: >-
        request.resource.resource == 'sessionarrays'
        ? object.?spec.?session.?user.orValue('') : object.?spec.?user.orValue('')
    - name: isOperator
      expression: >-
        request.userInfo.username == {{ include "usher.operatorUser" . | squote }}
  validations:
    - expression: >-
        !variables.isOperator
        || (request.operation == 'CREATE' ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(
             owner, owner.kind == 'SessionArray')
      reason: Forbidden
      message: Usher may create and edit only the sessions of an array
    # The operator makes an array's sessions in the name of the array's user, whom this policy has checked.
    - expression: >-
        variables.user == ''
        || variables.isOperator
        || variables.user.lowerAscii() == request.userInfo.username.lowerAscii()
        || authorizer.requestResource.check('act-as').allowed()
      reason: Forbidden
      message: spec.user names someone else, and you do not hold the verb act-as
      messageExpression: >-
        variables.field + ' is "' + variables.user + '" but you are "' + request.userInfo.username
        + '": to create or edit a request for someone else you need the verb act-as on ' + request.resource.resource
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
{{- $name = printf "%s-own-pods" (include "usher.fullname" .) }}
# Once its request is gone, only a pod's labels and annotations say whom it is charged to.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # The API server skips every other pod. An edit matches if the pod has the label before or after it.
    objectSelector:
      matchExpressions:
        - {key: usher.dev/kind, operator: In, values: [ServerAssignment, BatchSession, WorkloadAssignment]}
        - {key: usher.dev/uid, operator: Exists}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  matchConditions:
    - name: not-the-operator
      expression: >-
        request.userInfo.username != {{ include "usher.operatorUser" . | squote }}
  variables:
    - name: isUnchanged
      expression: >-
        request.operation == 'UPDATE'
        && ['usher.dev/uid', 'usher.dev/kind', 'usher.dev/name', 'usher.dev/requirement', 'usher.dev/index',
            'usher.dev/attempt'].all(key, object.metadata.?labels[?key] == oldObject.metadata.?labels[?key])
        && ['usher.dev/user', 'usher.dev/accelerator', 'usher.dev/under-maximum'].all(key,
            object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
  validations:
    # Whoever may write a status can do all that the operator can, as an administrator or a backup tool does.
    - expression: >-
        variables.isUnchanged
        || authorizer.group('usher.dev').resource('batchsessions').subresource('status')
             .namespace(request.namespace).check('patch').allowed()
      reason: Forbidden
      message: only Usher may set or change the usher.dev labels and annotations that say whom a pod is charged to
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
