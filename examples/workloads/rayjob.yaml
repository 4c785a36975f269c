# A Ray head and two GPU workers start as one group of three.
#
# The submitter pod has no gate and is not counted. KubeRay creates it only when the cluster is ready, so a group that
# waited for it could never fill.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune
spec:
  entrypoint: python tune.py
  # Without this, the workers keep their GPUs after the job has ended.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        metadata:
          annotations:
            usher.dev/group-by: ray.io/cluster # KubeRay sets this label on the head and on every worker.
            usher.dev/group-size: "3"
        spec:
          schedulingGates: [{name: usher.dev/assignment}]
          containers:
            - name: ray
              image: example.com/ray:1
              resources:
                requests: {cpu: 2, memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata:
            annotations:
              usher.dev/accelerators: L4, A100
              usher.dev/group-by: ray.io/cluster
              usher.dev/group-size: "3"
          spec:
            schedulingGates: [{name: usher.dev/assignment}]
            containers:
              - name: ray
                image: example.com/ray:1
                resources:
                  requests: {cpu: 4, memory: 16Gi}
                  limits: {nvidia.com/gpu: 1}
