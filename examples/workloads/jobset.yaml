# A Job fetches the data, and then two Jobs of two pods each train as one group of four.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: distill
spec:
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
    # The workers are created only when this has completed, so a group with both could never fill.
    - name: fetch
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: example.com/fetch:1
    - name: workers
      dependsOn: [{name: fetch, status: Complete}]
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            metadata:
              annotations:
                usher.dev/accelerators: H100, A100
                # JobSet sets these labels. With the last one, each restart is a new group that starts whole.
                usher.dev/group-by: jobset.sigs.k8s.io/jobset-name, jobset.sigs.k8s.io/replicatedjob-name, jobset.sigs.k8s.io/restart-attempt
                usher.dev/group-size: "4" # replicas times parallelism
            spec:
              schedulingGates: [{name: usher.dev/assignment}]
              restartPolicy: Never
              containers:
                - name: main
                  image: example.com/train:1
                  resources:
                    requests: {cpu: 8, memory: 64Gi}
                    limits: {nvidia.com/gpu: 4}
