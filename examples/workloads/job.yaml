# Two pods that start together or not at all, on H100s or else on A100s. A Job's parallelism is the size of its group.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  parallelism: 2
  completions: 2
  completionMode: Indexed
  # With this rule, a pod that is stopped for other work does not count against backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        usher.dev/accelerators: H100, A100
        usher.dev/preemptible: "true"
    spec:
      schedulingGates: [{name: usher.dev/assignment}]
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            requests: {cpu: 16, memory: 128Gi}
            limits: {nvidia.com/gpu: 8}
