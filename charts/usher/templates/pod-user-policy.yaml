{{- if .Values.admissionPolicy.enabled -}}
{{- $name := printf "%s-pod-user" (include "usher.fullname" .) -}}
# The operator charges a gated pod to its annotation usher.dev/user. A controller creates that pod, so the annotation is
# checked in the template, where a person writes it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules: {{- include "usher.podAndOwnerRules" . | nindent 6 }}
  matchConditions:
    # Most calls are for pods that name nobody, and this spares the API server the rest.
    - name: not-a-pod-without-a-user
      expression: >-
        request.resource.resource != 'pods' || object.metadata.?annotations[?'usher.dev/user'].hasValue()
        || (request.operation == 'UPDATE' && oldObject.metadata.?annotations[?'usher.dev/user'].hasValue())
    - name: not-the-operator
      expression: request.userInfo.username != {{ include "usher.operatorUser" . | squote }}
    - name: not-a-static-pod
      expression: >-
        !(request.resource.resource == 'pods' && 'system:nodes' in request.userInfo.?groups.orValue([]))
    # The policy own-pods guards the pods that have these labels.
    - name: not-a-pod-of-usher
      expression: >-
        !(request.resource.resource == 'pods' && object.metadata.?labels[?'usher.dev/uid'].hasValue()
        && object.metadata.?labels[?'usher.dev/kind'].orValue('') in ['ServerAssignment', 'BatchSession', 'WorkloadAssignment'])
  variables:
    {{- include "usher.templateVariables" . | nindent 4 }}
    - name: others
      expression: >-
        variables.written.map(template, template.?metadata.?annotations[?'usher.dev/user'].orValue(''))
        .filter(user, user != '' && user.lowerAscii() != request.userInfo.username.lowerAscii())
    # These are the owners whose templates this policy has checked.
    - name: checkedOwners
      expression: >-
        [{{ range $index, $kind := (include "usher.ownerKinds" . | fromYaml).kinds }}{{ if $index }},{{ end }}
        {{ pick $kind "group" "kind" "resource" | toJson }}
        {{- end }}].filter(checked, object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.?controller.orValue(false) && owner.kind == checked.kind
        && (owner.apiVersion.contains('/') ? owner.apiVersion.split('/')[0] : '') == checked.group))
    # Anyone can name an owner. Only a kind's controller may write the status of that kind in the whole cluster.
    - name: isController
      expression: >-
        variables.checkedOwners.size() > 0
        && authorizer.group(variables.checkedOwners[0].group).resource(variables.checkedOwners[0].resource)
        .subresource('status').check('update').allowed()
    - name: mayActAs
      expression: >-
        authorizer.group('usher.dev').resource('workloadassignments').namespace(request.namespace).check('act-as').allowed()
  validations:
    - expression: variables.others.size() == 0 || variables.isController || variables.mayActAs
      reason: Forbidden
      message: usher.dev/user names someone else, and you do not hold the verb act-as on workloadassignments
      messageExpression: >-
        'the annotation usher.dev/user is "' + variables.others[0] + '" but you are "' + request.userInfo.username
        + '": to create or edit pods for someone else you need the verb act-as on workloadassignments'
    - expression: >-
        !variables.isPod || request.operation == 'CREATE'
        || object.metadata.?annotations[?'usher.dev/user'] == oldObject.metadata.?annotations[?'usher.dev/user']
        || variables.mayActAs
      reason: Forbidden
      message: to set, change or remove usher.dev/user on an existing pod you need the verb act-as on workloadassignments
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
