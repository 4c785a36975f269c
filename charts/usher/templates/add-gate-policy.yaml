{{- if (.Values.gate | default dict).add -}}
{{- $name := printf "%s-add-gate" (include "usher.fullname" .) -}}
{{- $apiVersion := "" -}}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" -}}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}{{ $apiVersion = . }}{{ end -}}
{{- end -}}
{{- if not $apiVersion -}}
{{- fail "gate.add needs MutatingAdmissionPolicy, which this cluster does not serve. Kubernetes 1.36 has it. On 1.34 and 1.35, give the API server --feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true. For helm template, add --api-versions=admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
{{- end -}}
# It changes pods and never templates, so a GitOps tool sees no drift, and no owner keeps the gate once the policy is gone.
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  # A webhook may add an accelerator after the first pass.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    {{- include "usher.needsGateConditions" . | nindent 4 }}
    - name: asks-for-accelerators
      expression: >- {{- include "usher.asksForAccelerators" (list . "dyn(object)") | nindent 8 }}
    # Kubernetes refuses a pod that has both a node and a gate.
    - name: has-no-node-and-no-gate
      expression: >-
        object.spec.?nodeName.orValue('') == '' && !{{ include "usher.hasGate" "dyn(object)" }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.schedulingGates)
          ? [JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'usher.dev/assignment'}}]
          : [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: [{'name': 'usher.dev/assignment'}]}]
{{- range $suffix, $selector := include "usher.gateSelectors" . | fromYaml }}
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-by-{{ $suffix }}
  labels: {{- include "usher.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  matchResources:
    namespaceSelector: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
