{{- $gate := .Values.gate | default dict }}
{{- if $gate.require -}}
{{- $name := printf "%s-require-gate" (include "usher.fullname" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # The check of pods enforces the rule. That of their owners tells a person at once, and not only in an Event.
    resourceRules: {{- include "usher.podAndOwnerRules" . | nindent 6 }}
  matchConditions: {{- include "usher.needsGateConditions" . | nindent 4 }}
  variables:
    {{- include "usher.templateVariables" . | nindent 4 }}
    - name: asking
      expression: >-
        variables.written.filter(template, {{- include "usher.asksForAccelerators" (list . "template") | nindent 8 }})
    - name: where
      expression: >-
        {{- range (include "usher.ownerKinds" . | fromYaml).kinds }}
        variables.resource == '{{ .resource }}.{{ .group }}' ? '{{ join ".spec or " .templates }}.spec' :
        {{- end }}
        has(object.metadata.ownerReferences) ? "the spec in its owner's pod template" : 'spec'
    - name: why
      expression: >-
        'this ' + request.kind.kind + ' asks for accelerators, which in the namespace ' + request.namespace
        + ' are given out by Usher. '
    - name: mayWriteStatus
      expression: {{ include "usher.mayWriteStatus" . }}
    # A DaemonSet's pods need no gate, so only an administrator may write one that takes accelerators without it.
    - name: needsGate
      expression: >-
        variables.resource == 'daemonsets.apps' ? !variables.mayWriteStatus : {{ if $gate.add }}variables.isPod{{ else }}true{{ end }}
    - name: reserved
      expression: >-
        ['usher.dev/uid', 'usher.dev/kind', 'usher.dev/name'].filter(key,
        variables.asking.exists(template, template.?metadata.?labels[?key].hasValue()))
        + ['usher.dev/accelerator', 'usher.dev/under-maximum'].filter(key,
        variables.asking.exists(template, template.?metadata.?annotations[?key].hasValue()))
  # The API server drops a message that has a line break.
  validations:
    - expression: variables.asking.all(template, template.spec.?nodeName.orValue('') == '')
      reason: Forbidden
      message: Usher gives out the accelerators of this namespace, so remove nodeName
      messageExpression: >-
        variables.why + 'Remove nodeName from ' + variables.where
        + '. To choose a node, write  nodeSelector: {kubernetes.io/hostname: NODE}'
    - expression: >-
        variables.asking.all(template, {{ include "usher.hasGate" "template" }}) || !variables.needsGate
      reason: Forbidden
      message: "Usher gives out the accelerators of this namespace, so add  schedulingGates: [{name: usher.dev/assignment}]"
      messageExpression: >-
        variables.why + 'Add this line to ' + variables.where + ':  schedulingGates: [{name: usher.dev/assignment}]'
    - expression: variables.reserved.size() == 0
      reason: Forbidden
      message: it has a label or an annotation that only Usher writes
      messageExpression: >-
        'remove ' + variables.reserved.join(' and ') + ', which Usher writes when it releases a pod'
        + ('usher.dev/accelerator' in variables.reserved ? '. To choose models, write usher.dev/accelerators' : '')
    - expression: >-
        !variables.isPod || request.operation == 'CREATE'
        || !{{ include "usher.hasGate" "dyn(oldObject)" }}
        || {{ include "usher.hasGate" "dyn(object)" }}
        || !{{ include "usher.asksForAccelerators" (list . "dyn(object)") | indent 8 | trim }}
        || variables.mayWriteStatus
      reason: Forbidden
      message: only Usher may lift the gate usher.dev/assignment
      messageExpression: >-
        'only Usher may lift the gate usher.dev/assignment. To see what the pod waits for, run  usher why pod/'
        + request.name + ' -n ' + request.namespace
{{- range $suffix, $selector := include "usher.gateSelectors" . | fromYaml }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-by-{{ $suffix }}
  labels: {{- include "usher.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: {{ if $gate.warnOnly }}[Warn, Audit]{{ else }}[Deny]{{ end }}
  matchResources:
    namespaceSelector: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
