# Three replicas that do not need each other. Each is a group of its own, and starts as soon as it fits.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  replicas: 3
  selector:
    matchLabels: {app: inference}
  # By default a rollout starts a new pod before it stops an old one, and so needs a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app: inference}
      annotations:
        usher.dev/accelerators: L4, A10
    spec:
      schedulingGates: [{name: usher.dev/assignment}]
      containers:
        - name: main
          image: example.com/serve:1
          resources:
            requests: {cpu: 2, memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
