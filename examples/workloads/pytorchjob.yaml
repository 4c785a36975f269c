# A master and two workers start as one group of three. It is for version 1 of Kubeflow's Training Operator.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: finetune
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template: &template
        metadata:
          annotations:
            usher.dev/accelerators: H100, A100
            usher.dev/group-by: training.kubeflow.org/job-name # The Training Operator sets this label on every pod.
            usher.dev/group-size: "3"
        spec:
          schedulingGates: [{name: usher.dev/assignment}]
          containers:
            - name: pytorch # The Training Operator requires this name.
              image: example.com/train:1
              command: [torchrun, train.py]
              resources:
                requests: {cpu: 4, memory: 32Gi}
                limits: {nvidia.com/gpu: 2}
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template: *template
