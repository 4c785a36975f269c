{{- /* What the admission policies for other controllers' pods share. */ -}}

{{- /*
The kinds that hold pod templates, and where they hold them. In a path, [] is each entry of a list and * each value of a
map. A release that is upgraded with --reuse-values has no value `gate`.
*/ -}}
{{- define "usher.ownerKinds" -}}
kinds:
  - {group: "", kind: ReplicationController, resource: replicationcontrollers, templates: [spec.template]}
  - {group: apps, kind: DaemonSet, resource: daemonsets, templates: [spec.template]}
  - {group: apps, kind: Deployment, resource: deployments, templates: [spec.template]}
  - {group: apps, kind: ReplicaSet, resource: replicasets, templates: [spec.template]}
  - {group: apps, kind: StatefulSet, resource: statefulsets, templates: [spec.template]}
  - {group: batch, kind: CronJob, resource: cronjobs, templates: [spec.jobTemplate.spec.template]}
  - {group: batch, kind: Job, resource: jobs, templates: [spec.template]}
  - group: jobset.x-k8s.io
    kind: JobSet
    resource: jobsets
    templates: ["spec.replicatedJobs[].template.spec.template"]
  - {group: kubeflow.org, kind: PyTorchJob, resource: pytorchjobs, templates: [spec.pytorchReplicaSpecs.*.template]}
  - group: ray.io
    kind: RayCluster
    resource: rayclusters
    templates: [spec.headGroupSpec.template, "spec.workerGroupSpecs[].template"]
  - group: ray.io
    kind: RayJob
    resource: rayjobs
    templates:
      - spec.rayClusterSpec.headGroupSpec.template
      - spec.rayClusterSpec.workerGroupSpecs[].template
      - spec.submitterPodTemplate
  {{- range (.Values.gate | default dict).extraKinds }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{- /* The resourceRules that match pods and those kinds. A rule for a kind that the cluster lacks matches nothing. */ -}}
{{- define "usher.podAndOwnerRules" -}}
- {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
{{- range (include "usher.ownerKinds" . | fromYaml).kinds }}
- {apiGroups: [{{ quote .group }}], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [{{ quote .resource }}]}
{{- end }}
{{- end -}}

{{- /*
CEL for the value of an optional list or map, or for an empty list. A CRD without a schema keeps the null that an empty
value in YAML gives, and orValue would pass that on.
*/ -}}
{{- define "usher.orEmpty" -}}
dyn({{ . }}.orValue(null) == null ? dyn([]) : {{ . }}.value())
{{- end -}}

{{- /*
CEL for the templates at one path that the call adds or changes. Each is compared with one old template only, because
comparing every pair would keep the API server busy for a minute on a large JobSet.
*/ -}}
{{- define "usher.writtenAt" -}}
{{- $parts := regexSplit `\[\]|\.\*` (printf ".%s" .) 2 -}}
{{- $outer := regexReplaceAll `\.(\w+)` (first $parts) "[?'${1}']" -}}
{{- $inner := regexReplaceAll `\.(\w+)` (last $parts) "[?'${1}']" -}}
{{- $new := printf "dyn(object)%s" $outer -}}
{{- $old := printf "variables.old%s" $outer -}}
{{- if contains "[]" . -}}
{{- $each := printf ".map(each, optional.of(each)%s.orValue({}))" $inner -}}
{{- $new = include "usher.orEmpty" $new -}}
({{ $new }}{{ $each }} == {{ include "usher.orEmpty" $old }}{{ $each }} ? [] : {{ $new }}{{ $each }})
{{- else if contains "*" . -}}
{{ include "usher.orEmpty" $new }}.filter(key, {{ $new }}[?key]{{ $inner }} != {{ $old }}[?key]{{ $inner }}).map(key, {{ $new }}[?key]{{ $inner }}.orValue({}))
{{- else -}}
({{ $new }} == {{ $old }} ? [] : [{{ $new }}.orValue({})])
{{- end -}}
{{- end -}}

{{- /*
A policy's first variables. `written` holds the pod templates that the call adds or changes, and a new pod counts as its
own template. So an object that is older than the policy can still be scaled, suspended and deleted.
*/ -}}
{{- define "usher.templateVariables" -}}
- name: resource
  expression: request.resource.resource + '.' + request.resource.group
- name: isPod
  expression: variables.resource == 'pods.'
- name: old
  expression: "request.operation == 'CREATE' ? dyn({}) : dyn(oldObject)"
- name: written
  expression: >-
    {{- range (include "usher.ownerKinds" . | fromYaml).kinds }}
    variables.resource == '{{ .resource }}.{{ .group }}' ?
    {{- range $index, $path := .templates }}
    {{ if $index }}+ {{ end }}dyn({{ include "usher.writtenAt" $path }})
    {{- end }} :
    {{- end }}
    dyn(request.operation == 'CREATE' ? [object] : [])
{{- end -}}

{{- /* CEL for whether a pod or a template asks for accelerators. It takes the chart, and CEL for the pod. */ -}}
{{- define "usher.asksForAccelerators" -}}
{{- $pod := last . -}}
{{- $extra := list -}}
{{- range ((first .).Values.gate | default dict).extraResources }}{{ $extra = append $extra (trim . | lower) }}{{ end -}}
({{ include "usher.orEmpty" (print $pod ".?spec.?resourceClaims") }}.size() > 0
|| ['containers', 'initContainers'].exists(field, {{ include "usher.orEmpty" (print $pod ".?spec[?field]") }}.exists(container,
['limits', 'requests'].exists(side, {{ include "usher.orEmpty" "container.?resources[?side]" }}.exists(name,
(name.lowerAscii().matches('{{ include "usher.acceleratorPattern" . }}') || name.lowerAscii() in {{ toJson $extra }})
&& string(container.resources[side][name]) != '0')))))
{{- end -}}

{{- /* The resources that Usher knows, those that DRA stands behind, and any other whose own name has "gpu" in it. */ -}}
{{- define "usher.acceleratorPattern" -}}
/.*gpu|^(nvidia[.]com/mig-|amd[.]com/.px_nps|gpu[.]intel[.]com/(i915|xe)$|habana[.]ai/gaudi|google[.]com/tpu|aws[.]amazon[.]com/neuron|deviceclass[.]resource[.]kubernetes[.]io/)
{{- end -}}

{{- /* CEL for whether a pod or a template has the gate. It takes CEL for the pod. */ -}}
{{- define "usher.hasGate" -}}
{{ include "usher.orEmpty" (print . ".?spec.?schedulingGates") }}.exists(gate, gate.?name.orValue('') == 'usher.dev/assignment')
{{- end -}}

{{- /* CEL for whether the caller can do all that the operator can, as an administrator or a backup tool does. */ -}}
{{- define "usher.mayWriteStatus" -}}
authorizer.group('usher.dev').resource('workloadassignments').subresource('status').namespace(request.namespace).check('patch').allowed()
{{- end -}}

{{- /*
The matchConditions that leave out the pods that need no gate. Anyone can write a label or an owner on a pod, so each
condition also looks at the caller.
*/ -}}
{{- define "usher.needsGateConditions" -}}
- name: not-the-operator-or-a-static-pod
  expression: >-
    request.userInfo.username != {{ include "usher.operatorUser" . | squote }}
    && !('system:nodes' in request.userInfo.?groups.orValue([]))
- name: not-a-restored-pod-of-a-request
  expression: >-
    !(request.resource.resource == 'pods'
    && object.metadata.?labels[?'usher.dev/kind'].orValue('') in ['ServerAssignment', 'BatchSession']
    && {{ include "usher.mayWriteStatus" . }})
- name: not-a-pod-of-a-daemon-set
  expression: >-
    !(request.resource.resource == 'pods' && request.operation == 'CREATE'
    && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')
    && authorizer.group('apps').resource('daemonsets').subresource('status').check('update').allowed())
{{- end -}}

{{- /* The chosen namespaces as selectors, by a suffix for the name of each one's binding. No namespace matches both. */ -}}
{{- define "usher.gateSelectors" -}}
{{- $gate := .Values.gate | default dict -}}
{{- $named := list -}}
{{- range ternary (splitList "," (toString $gate.namespaces)) $gate.namespaces (kindIs "string" $gate.namespaces) -}}
{{- $named = append $named (toString . | trim | lower) -}}
{{- end -}}
{{- $key := "kubernetes.io/metadata.name" -}}
{{- with $named = compact $named }}
names:
  matchExpressions: [{{ dict "key" $key "operator" "In" "values" . | toJson }}]
{{- end }}
{{- with $gate.namespaceSelector }}
{{- $others := dict "key" $key "operator" "NotIn" "values" (concat $named (list "kube-system" $.Release.Namespace)) }}
labels:
  matchLabels: {{ .matchLabels | default dict | toJson }}
  matchExpressions: {{ append (.matchExpressions | default list) $others | toJson }}
{{- end }}
{{- end -}}
