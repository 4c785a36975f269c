{{- /* These formats are checked here, because values.schema.json could refuse a value only with a regular expression. */}}
{{- if not (regexMatch "^(sha256:[0-9a-f]{64})?$" (.Values.image.digest | default "")) }}
{{- fail "image.digest must be sha256: followed by 64 hexadecimal digits in lower case" }}
{{- end }}
{{- $unavailable := .Values.podDisruptionBudget.maxUnavailable }}
{{- if and (kindIs "string" $unavailable) (not (regexMatch "^[0-9]+%$" $unavailable)) }}
{{- fail "podDisruptionBudget.maxUnavailable must be a number without quotes, such as 1, or a percentage, such as 50%" }}
{{- end }}
{{- $interval := dig "serviceMonitor" "interval" "30s" (.Values.monitoring | default dict) }}
{{- if not (regexMatch "^([0-9]+(ms|s|m|h))+$" $interval) }}
{{- fail "monitoring.serviceMonitor.interval must be a duration in h, m, s or ms, such as 30s" }}
{{- end }}
{{- if and (dig "ownerOnlyDeletion" false .Values.admissionPolicy) (not .Values.admissionPolicy.enabled) }}
{{- fail "admissionPolicy.ownerOnlyDeletion needs admissionPolicy.enabled, or people could still edit each other's requests" }}
{{- end }}
{{- $gate := .Values.gate | default dict }}
{{- $selectors := include "usher.gateSelectors" . | fromYaml }}
{{- if and (or $gate.require $gate.add) (not $selectors) }}
{{- fail "gate.require and gate.add need gate.namespaces or gate.namespaceSelector, which say where they apply" }}
{{- end }}
{{- if and $gate.require (not .Values.admissionPolicy.enabled) }}
{{- fail "gate.require needs admissionPolicy.enabled, or people could still change what Usher writes on a pod" }}
{{- end }}
{{- if and $gate.warnOnly (not $gate.require) }}
{{- fail "gate.warnOnly needs gate.require, whose refusals it turns into warnings" }}
{{- end }}
{{- range dig "names" "matchExpressions" list $selectors }}
{{- range .values }}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .) }}
{{- fail (printf "gate.namespaces: %q is not the name of a namespace. To match many, use gate.namespaceSelector" .) }}
{{- end }}
{{- end }}
{{- end }}
{{- /* These values become part of CEL expressions. */}}
{{- range $gate.extraResources }}
{{- if not (regexMatch `^[-\w.]+/[-\w.]+$` (trim .)) }}
{{- fail (printf "gate.extraResources: %q is not the name of a resource, such as example.com/npu" .) }}
{{- end }}
{{- end }}
{{- range $gate.extraKinds }}
{{- if not (regexMatch `^[-a-z0-9.]+ [A-Z][A-Za-z0-9]* [-a-z0-9]+$` (printf "%s %s %s" .group .kind .resource)) }}
{{- fail "gate.extraKinds: write group, kind and resource as `kubectl api-resources` does, such as kubeflow.org, TFJob and tfjobs" }}
{{- end }}
{{- range .templates }}
{{- if not (regexMatch `^\w+(\.\w+)*(\[\]|\.\*)?(\.\w+)*$` .) }}
{{- fail (printf "gate.extraKinds: %q is not a path with at most one [] or *, such as spec.tfReplicaSpecs.*.template" .) }}
{{- end }}
{{- end }}
{{- end }}
