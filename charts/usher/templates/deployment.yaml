apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "usher.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels: {{- include "usher.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- /* Under Flux the chart's version changes with every commit, which must not restart the operator. */}}
      labels: {{- merge (omit (include "usher.labels" . | fromYaml) "helm.sh/chart") .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "usher.fullname" . }}
      # A Service named usher would otherwise set USHER_* variables.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: operator
          image: {{ include "usher.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --health-port=8081
            - --metrics-port=8080
            - --api-qps={{ int .Values.apiQps }}
            - {{ printf "--placeholder-image=%s" .Values.placeholderImage | quote }}
            - --log-level={{ lower .Values.logLevel }}
            {{- if .Values.admissionPolicy.enabled }}
            - --trust-pod-user
            {{- end }}
          env:
            - name: USHER_IDENTITY
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A standby is ready too, or a rollout would never end.
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "usher.selectorLabels" . | nindent 14 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
