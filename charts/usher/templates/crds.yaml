{{- if .Values.crds.install }}
# Written by `make generate` from operator/usher/api.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serverassignments.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Namespaced
  names:
    kind: ServerAssignment
    plural: serverassignments
    singular: serverassignment
    categories:
    - usher
    shortNames:
    - srv
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Outcome
      type: string
      jsonPath: .status.outcome
    - name: Accelerator
      type: string
      jsonPath: .status.requirements[*].assigned.accelerator
    - name: Retries
      type: integer
      jsonPath: .status.retries
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: User
      type: string
      jsonPath: .spec.user
    - name: GPUs
      type: integer
      jsonPath: .status.devices
    - name: Node
      type: string
      jsonPath: .status.requirements[*].assigned.nodes[0]
      priority: 1
    - name: Starts by
      type: string
      jsonPath: .status.queue.expectedStart.by
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: 'One long-lived interactive pod: a notebook or a dev box.'
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: 'One long-lived interactive pod: a notebook or a dev box.'
            type: object
            x-kubernetes-validations:
            - fieldPath: .user
              message: cannot be set, changed or removed after creation
              rule: has(self.user) == has(oldSelf.user) && (!has(self.user) || self.user == oldSelf.user)
            - fieldPath: .dryRun
              message: cannot go from false to true
              rule: oldSelf.dryRun || !self.dryRun
            properties:
              variant:
                maxLength: 63
                type: string
                description: '`CPU`, `GPU`, `TPU` or `NPU` (Gaudi, Inferentia, Trainium). Alone, it asks for one device of
                  any model.'
                x-kubernetes-validations:
                - rule: self.matches(r'^(?i)(CPU|GPU|TPU|NPU)$')
                  message: must be CPU, GPU, TPU or NPU
              accelerator:
                description: The accelerator, with its fallbacks.
                type: object
                properties:
                  type:
                    maxLength: 253
                    type: string
                    description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case and punctuation
                      are ignored, and a label value such as `nvidia-tesla-t4` works too. `any` is every other allowed model
                      of the same vendor and variant, nearest in strength first; `cpu` is no accelerator. Unset, any model
                      serves.'
                  count:
                    maximum: 1024
                    minimum: 1
                    type: integer
                    description: Devices per pod. Unset, it is the first choice's, else the template's device limit, else
                      1; for a TPU, all of the node's chips.
                  minMemory:
                    anyOf:
                    - enum:
                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                    - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      minimum: 0
                      multipleOf: 1
                    maxLength: 64
                    x-kubernetes-int-or-string: true
                    description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first choice's.
                    not:
                      enum:
                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                  vendor:
                    maxLength: 63
                    type: string
                    description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                      message: must be NVIDIA, AMD, Intel, Google or AWS
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                        message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between them,
                          such as us-east1-b'
                    maxProperties: 64
                    type: object
                    description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand ones as
                      a fallback.'
                  fallback:
                    description: Further choices, tried in order.
                    items:
                      description: One accelerator that would do.
                      type: object
                      properties:
                        type:
                          maxLength: 253
                          type: string
                          description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case and
                            punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any` is every
                            other allowed model of the same vendor and variant, nearest in strength first; `cpu` is no accelerator.
                            Unset, any model serves.'
                        count:
                          maximum: 1024
                          minimum: 1
                          type: integer
                          description: Devices per pod. Unset, it is the first choice's, else the template's device limit,
                            else 1; for a TPU, all of the node's chips.
                        minMemory:
                          anyOf:
                          - enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                          - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            minimum: 0
                            multipleOf: 1
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                          description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first choice's.
                          not:
                            enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                        vendor:
                          maxLength: 63
                          type: string
                          description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                            message: must be NVIDIA, AMD, Intel, Google or AWS
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                              message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                them, such as us-east1-b'
                          maxProperties: 64
                          type: object
                          description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                            ones as a fallback.'
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
              shape:
                maxLength: 63
                minLength: 1
                type: string
                description: A catalog shape. It sets the request and limit of the CPU and memory that the first container
                  leaves unset.
                default: Standard
              nodeShare:
                type: boolean
                description: 'With true, the devices come with their share of the chosen node''s CPU and memory: 2 of 8 GPUs
                  bring a quarter of what the node''s DaemonSets leave. `/dev/shm` may grow to the size of that memory. The
                  share takes the place of `shape`, which then counts only for a pod that gets no device. CPU or memory that
                  the template sets is kept.'
              version:
                maxLength: 63
                minLength: 1
                type: string
                description: A catalog runtime version. It fills an unset image of the first container, by the variant that
                  was assigned.
              architecture:
                maxLength: 63
                type: string
                description: '`amd64` or `arm64`; `x86_64` and `aarch64` mean the same.'
                x-kubernetes-validations:
                - rule: self.matches(r'^(?i)(amd64|arm64|x86_64|aarch64)$')
                  message: must be amd64, arm64, x86_64 or aarch64
              designatedNodes:
                description: Names of the nodes to use.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              designation:
                anyOf:
                - enum:
                  - Strict
                  - Preferred
                - pattern: ^(?i)(Strict|Preferred)$
                description: '`Strict` uses only the designated nodes; `Preferred` uses them first.'
                maxLength: 63
                type: string
                default: Strict
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: A pod template, as in a Job. The container that has a device limit gets the accelerator, else
                  the first.
              user:
                maxLength: 253
                type: string
                description: Whom policies charge. It cannot be set, changed or removed after creation.
              priority:
                description: Higher is placed first, then older. It counts only within an account. If the catalog turns preemption
                  on, it also stops lower priorities there.
                maximum: 100
                minimum: 0
                type: integer
                default: 10
              preemptible:
                type: boolean
                description: Whether it may be stopped for other work, if the catalog turns preemption on. Unset, a session
                  may be and a server may not. An edit counts from the next attempt.
              dryRun:
                description: Decide and report once per generation; create and reserve nothing. It may go from true to false,
                  never back.
                type: boolean
                default: false
              suspend:
                description: Give the nodes back, and keep the resource and its volumes. No effect on a finished request.
                type: boolean
                default: false
              runId:
                maxLength: 253
                type: string
                description: Any string. A new value starts the request again with a fresh budget, whatever its phase.
              strategy:
                anyOf:
                - enum:
                  - Pack
                  - Spread
                - pattern: ^(?i)(Pack|Spread)$
                description: '`Pack` fills the fullest node that fits; `Spread` takes the emptiest.'
                maxLength: 63
                type: string
                default: Pack
              excludedNodes:
                description: Names of nodes that none of its pods may use.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              pendingTimeout:
                maxLength: 32
                type: string
                description: Fail after waiting this long for a place. `0s` is no limit.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              fallbackAfter:
                maxLength: 32
                type: string
                description: Wait this long for the first choice before any fallback is used. A first choice that can never
                  fit is not waited for.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              startTimeout:
                description: The longest time from placement until every container has started. `0s` is no limit.
                maxLength: 32
                type: string
                default: 30m
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              attemptTimeout:
                maxLength: 32
                type: string
                description: The longest time for one run, from when all its pods have started. `0s` is no limit. A policy
                  may set a default and a maximum. A longer one counts at once, and a shorter one from the next attempt.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              keepOutput:
                type: boolean
                description: With false, the last lines of a failed attempt are not copied to `status.output`, where everyone
                  who may read the request can see them.
              retry:
                description: What happens after the pod ends badly.
                type: object
                default: {}
                properties:
                  limit:
                    description: 'Retries after counted failures: 3 means four runs, 0 means one.'
                    maximum: 1000
                    minimum: 0
                    type: integer
                    default: 3
                  backoff:
                    description: The pause before a retry. It doubles with each failure in a row, up to 5 minutes.
                    maxLength: 32
                    type: string
                    default: 5s
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  disconnectAfter:
                    description: How long a node may be not Ready before its pods count as lost.
                    maxLength: 32
                    type: string
                    default: 30s
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  uncounted:
                    description: Causes that retry for free. A given list replaces the default.
                    items:
                      anyOf:
                      - enum:
                        - Preempted
                        - Drained
                        - WorkerDisconnected
                        - OutOfResources
                        - Rejected
                        - StartFailed
                        - TimedOut
                        - Exited
                      - pattern: ^(?i)(Preempted|Drained|WorkerDisconnected|OutOfResources|Rejected|StartFailed|TimedOut|Exited)$
                      maxLength: 63
                      type: string
                    maxItems: 8
                    type: array
                    default:
                    - Preempted
                    - Drained
                    x-kubernetes-list-type: atomic
                  resetAfter:
                    maxLength: 32
                    type: string
                    description: A healthy run of this length refills the budget. With `0s`, nothing does.
                    default: 1h
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              port:
                description: The port that the server listens on. A ClusterIP Service exposes it, at `status.url`.
                maximum: 65535
                minimum: 1
                type: integer
                default: 8888
              home:
                description: A volume that outlives pods, suspension and the server itself.
                type: object
                properties:
                  size:
                    anyOf:
                    - enum:
                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                    - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      minimum: 0
                      multipleOf: 1
                    description: The size of the claim, if Usher has to make it.
                    maxLength: 64
                    x-kubernetes-int-or-string: true
                    default: 10Gi
                    not:
                      enum:
                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                  storageClassName:
                    maxLength: 253
                    type: string
                    description: The storage class of the claim, if Usher has to make it. Unset, the cluster's default.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                  mountPath:
                    description: Where the first container sees it.
                    maxLength: 1024
                    type: string
                    default: /home/jovyan
                    x-kubernetes-validations:
                    - rule: self.matches(r'^/[^:]*$')
                      message: must be an absolute path with no ':', such as /home/jovyan
                  claimName:
                    maxLength: 253
                    type: string
                    description: The claim; `<name>-home` if unset. One that Usher made for another `user` is refused.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
              idleTimeout:
                maxLength: 32
                type: string
                description: Suspend after this long without work, as Jupyter's API reports it. A new `runId` wakes the server.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
            default:
              dryRun: false
          status:
            description: What Usher decided and saw.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              phase:
                enum:
                - Pending
                - Starting
                - Running
                - Stopping
                - Suspended
                - Succeeded
                - Failed
                - Evaluated
                type: string
                description: Where the request is in its life.
                maxLength: 9
              outcome:
                enum:
                - Denylisted
                - OtherFailure
                - TooManyAssignments
                - Assigned
                - InsufficientQuota
                - AllAcceleratorsUnavailable
                - AcceleratorUnavailable
                type: string
                description: The result of the latest try at placing it.
                maxLength: 26
              message:
                maxLength: 1024
                type: string
                description: The state of things in one line.
              hadFallback:
                type: boolean
                description: 'When assigned: some requirement got other than its first choice. Otherwise: more than one was
                  tried.'
              feasible:
                type: boolean
                description: 'For a request without a place: whether it would get one once others have freed what they hold.'
              devices:
                type: integer
                description: How many accelerators all its pods have together, or else ask for as their first choice. Absent
                  for none.
              prerequisites:
                description: The state of `after` and `startAfter`; only where one of them is set.
                type: object
                properties:
                  waiting:
                    description: Whether they hold it back now. Meanwhile it has no place in the queue, and holds nothing.
                    type: boolean
                  after:
                    description: Each dependency, in the order of the spec.
                    items:
                      description: What has become of one entry of `spec.after`.
                      required:
                      - name
                      - kind
                      - when
                      - state
                      type: object
                      properties:
                        name:
                          description: As in the spec.
                          maxLength: 253
                          type: string
                        kind:
                          description: As in the spec.
                          enum:
                          - BatchSession
                          - SessionArray
                          type: string
                          maxLength: 12
                        when:
                          description: As in the spec.
                          enum:
                          - Succeeded
                          - Finished
                          - Failed
                          type: string
                          maxLength: 9
                        state:
                          description: '`Missing` has never been seen. `Deleted` went before it ended, and has a few seconds
                            to be created again. `Met` stays, whatever happens to the dependency later.'
                          enum:
                          - Missing
                          - Unfinished
                          - Deleted
                          - Met
                          - Unmeetable
                          type: string
                          maxLength: 10
                        deletedAt:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When it was found to be gone; only in the state `Deleted`.
                        runId:
                          maxLength: 253
                          type: string
                          description: The `runId` of the waiting resource when this was met. Under a new one it is checked
                            again, if it exists.
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  inCycle:
                    type: boolean
                    description: True if it waits for something that in turn waits for it. The message names the cycle.
              requirements:
                description: Every requirement, placed or not.
                items:
                  description: The verdict on one requirement. A server has one, named `server`.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The requirement's name.
                      maxLength: 253
                      type: string
                    requested:
                      description: The first choice, as it was typed.
                      type: object
                      properties:
                        variant:
                          description: The variant, given or inferred.
                          maxLength: 253
                          type: string
                        accelerator:
                          description: The type; empty for any model or for none.
                          maxLength: 253
                          type: string
                        count:
                          type: integer
                          description: Devices per pod; absent where the node decides, as for a TPU.
                        shape:
                          description: The shape.
                          maxLength: 253
                          type: string
                        version:
                          description: The runtime version.
                          maxLength: 253
                          type: string
                    attempted:
                      description: Each candidate that was tried, in order.
                      items:
                        description: One candidate that was tried.
                        required:
                        - accelerator
                        - reason
                        type: object
                        properties:
                          accelerator:
                            description: The model; `any` for any model and `cpu` for none.
                            maxLength: 253
                            type: string
                          reason:
                            description: What became of it.
                            enum:
                            - Assigned
                            - NoNodes
                            - NoSuchAccelerator
                            - IncompatibleArchitecture
                            - DesignatedNodesUnavailable
                            - NodesExcluded
                            - InsufficientResources
                            - PodLimitExceeded
                            - VolumeUnavailable
                            - VolumeInUse
                            - VolumeNotShareable
                            - VolumeLimitExceeded
                            - QuotaExceeded
                            - NotAllowed
                            - SchedulerRefused
                            - SearchLimitReached
                            - Reserved
                            - Provisioning
                            - ProvisioningTimedOut
                            - PodAffinity
                            - PodAntiAffinity
                            - TopologySpread
                            - Preempting
                            - GuaranteedToOthers
                            - BudgetSpent
                            - Maintenance
                            - NodeSetAside
                            - KeptForDevices
                            - TimeLimitTooLong
                            - StrategyNotAllowed
                            type: string
                            maxLength: 26
                          message:
                            description: The same, for people.
                            maxLength: 1024
                            type: string
                      maxItems: 24
                      type: array
                      x-kubernetes-list-type: atomic
                    assigned:
                      description: Its place; only where it fits.
                      required:
                      - accelerator
                      - count
                      type: object
                      properties:
                        accelerator:
                          description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                          maxLength: 253
                          type: string
                        count:
                          description: Devices per pod.
                          type: integer
                        nodes:
                          description: The node of each pod, by index. Empty text stands for a node that a pool has yet to
                            add.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 2048
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: What each pod costs its node, devices included.
                        share:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: The CPU and memory that come with the devices, under `nodeShare`. They are part of
                            `resources`.
                        resource:
                          maxLength: 253
                          minLength: 1
                          type: string
                          description: The resource name under which the pods ask for their devices, except those in `claims`.
                        claims:
                          description: The pods that get their devices through a ResourceClaim that Usher gives them.
                          items:
                            description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                              Allocation.
                            required:
                            - deviceClass
                            type: object
                            properties:
                              deviceClass:
                                description: The DeviceClass.
                                maxLength: 253
                                minLength: 1
                                type: string
                              selector:
                                maxLength: 10240
                                type: string
                                description: The CEL expression that selects the model.
                              pods:
                                description: The indexes of these pods, unless they are all of the requirement's.
                                items:
                                  type: integer
                                maxItems: 2048
                                type: array
                                x-kubernetes-list-type: atomic
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        ownClaims:
                          description: What the template's own claims are charged. If it asks for no other device, `count`
                            is theirs.
                          type: object
                          properties:
                            count:
                              description: The accelerators that they take.
                              type: integer
                            models:
                              description: Their model. If Usher cannot tell which they will get, they count as each of these
                                until they are allocated.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The part of `resources` that is kept for them.
                            quota:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What they count for under each key of a ResourceQuota.
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                            type: string
                          maxProperties: 64
                          type: object
                          description: Labels that the provider requires the pods to select.
                        tolerations:
                          description: The keys of the device's own taints, which the pods tolerate.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          maxLength: 512
                          minLength: 1
                          type: string
                          description: The image, where it comes from the catalog.
                        admitted:
                          description: What else a ResourceQuota counts; only in a namespace that has one.
                          type: object
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: Its limits on CPU, memory and ephemeral storage.
                            priorityClassName:
                              maxLength: 253
                              type: string
                              description: Its PriorityClass.
                            terminating:
                              description: Whether it has `activeDeadlineSeconds`.
                              type: boolean
                        hidesDevices:
                          type: boolean
                          description: A policy limits the node's devices, so the pod's containers that get none are kept
                            from seeing any.
                    failure:
                      description: What stops it; only where it does not fit.
                      required:
                      - reason
                      type: object
                      properties:
                        reason:
                          description: Why, as one word.
                          enum:
                          - Assigned
                          - NoNodes
                          - NoSuchAccelerator
                          - IncompatibleArchitecture
                          - DesignatedNodesUnavailable
                          - NodesExcluded
                          - InsufficientResources
                          - PodLimitExceeded
                          - VolumeUnavailable
                          - VolumeInUse
                          - VolumeNotShareable
                          - VolumeLimitExceeded
                          - QuotaExceeded
                          - NotAllowed
                          - SchedulerRefused
                          - SearchLimitReached
                          - Reserved
                          - Provisioning
                          - ProvisioningTimedOut
                          - PodAffinity
                          - PodAntiAffinity
                          - TopologySpread
                          - Preempting
                          - GuaranteedToOthers
                          - BudgetSpent
                          - Maintenance
                          - NodeSetAside
                          - KeptForDevices
                          - TimeLimitTooLong
                          - StrategyNotAllowed
                          type: string
                          maxLength: 26
                        message:
                          description: Why, for people.
                          maxLength: 1024
                          type: string
                        unplacedReplicas:
                          type: integer
                          description: How many of its pods found no room.
                        hint:
                          description: What it lacks, as data.
                          type: object
                          properties:
                            closestNode:
                              maxLength: 253
                              type: string
                              description: The node that needs the smallest change.
                            requiredReduction:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for all
                                of them.
                            requiredPodReduction:
                              type: integer
                              description: How many pods too many the nearest otherwise fitting node would have.
                            availableArchitectures:
                              description: Architectures on which the requirement would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableNodes:
                              description: Nodes outside `designatedNodes` on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableAccelerators:
                              description: Other models on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                    succeededIndexes:
                      maxLength: 8192
                      type: string
                      description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              remedies:
                description: What would help, the smallest change first.
                items:
                  description: Something that would help.
                  required:
                  - action
                  - message
                  type: object
                  properties:
                    action:
                      description: The kind of change.
                      enum:
                      - UseAccelerator
                      - ReduceResources
                      - ReduceReplicas
                      - SplitPods
                      - ChangeArchitecture
                      - ChangeDesignatedNodes
                      - AllowExcludedNodes
                      - RelaxTopology
                      - RelaxAffinity
                      - RelaxSpread
                      - RelaxNodeSelection
                      - AddToleration
                      - RemoveHostPorts
                      - MakePreemptible
                      - FallBackNow
                      - ShortenTimeLimit
                      - RaiseTimeLimit
                      - ChangeStrategy
                      - RaiseMemory
                      - RaiseRetryLimit
                      - StopAssignments
                      - Wait
                      - FixSpec
                      - AskAdministrator
                      type: string
                      maxLength: 21
                    message:
                      description: The change, for people.
                      maxLength: 1024
                      type: string
                    patch:
                      maxLength: 32768
                      type: string
                      description: A JSON Patch on the request, checked by the planner to make all of it fit. That of a WorkloadAssignment
                        is for each of its gated pods instead.
                    warning:
                      maxLength: 1024
                      type: string
                      description: What else the patch changes for the program, such as its world size.
                    contradictsTemplate:
                      type: boolean
                      description: True if the patch makes a setting in the template wrong, such as `--nproc-per-node=8`.
                        The warning names it.
                maxItems: 3
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: 'What is valid in the spec but probably a mistake, such as `memory: 64m`. Each starts with its
                  field.'
                items:
                  maxLength: 1024
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              report:
                description: The cluster's devices and the user's limits; only for a dry run with the annotation `usher.dev/report`.
                type: object
                properties:
                  accelerators:
                    description: The cluster's devices, by model.
                    items:
                      description: The devices of one model, in the whole cluster.
                      required:
                      - name
                      - identified
                      - vendor
                      - variant
                      - resource
                      - nodes
                      - free
                      - used
                      - unavailable
                      - unhealthy
                      - mostFreeOnANode
                      type: object
                      properties:
                        name:
                          description: The model, or the resource if the model is not identified.
                          maxLength: 253
                          type: string
                        identified:
                          description: Whether the model is identified.
                          type: boolean
                        vendor:
                          description: The vendor.
                          maxLength: 253
                          type: string
                        variant:
                          description: The variant.
                          maxLength: 253
                          type: string
                        resource:
                          description: The resource that the nodes advertise.
                          maxLength: 253
                          type: string
                        memoryBytes:
                          type: integer
                          description: The nominal memory of each device.
                        nodes:
                          description: How many nodes have it.
                          type: integer
                        free:
                          description: How many devices are free.
                          type: integer
                        used:
                          description: How many are in use by anyone's pods.
                          type: integer
                        unavailable:
                          description: How many are idle on nodes that take no pods, or are unhealthy.
                          type: integer
                        unhealthy:
                          description: How many of those the device plugin does not offer.
                          type: integer
                        setAside:
                          description: How many of the unavailable ones are on nodes that are set aside as bad.
                          type: integer
                        inMaintenance:
                          description: How many of the unavailable ones are on nodes under maintenance.
                          type: integer
                        stranded:
                          description: How many of the free ones have too little CPU or memory left on their node to be of
                            use.
                          type: integer
                        mostFreeOnANode:
                          description: The most that one node has free.
                          type: integer
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  policies:
                    description: The policies that apply.
                    items:
                      description: One policy that applies to the dry run's user and namespace.
                      required:
                      - name
                      - subject
                      type: object
                      properties:
                        name:
                          description: The policy's name.
                          maxLength: 253
                          type: string
                        subject:
                          description: 'Whose usage is added up: `user NAME`, `namespace NAME` or `everyone`, with a note
                            if others count too.'
                          maxLength: 512
                          type: string
                        kinds:
                          description: The kinds of request that it applies to. Absent, all.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        limits:
                          description: Its `maxAssignments`, under the key `assignments`, and its quota.
                          items:
                            description: One limit, and how much of it is in use.
                            required:
                            - key
                            - limit
                            - used
                            type: object
                            properties:
                              key:
                                description: What it limits.
                                maxLength: 253
                                type: string
                              limit:
                                description: The limit, as a quantity.
                                maxLength: 253
                                type: string
                              used:
                                description: How much is in use.
                                maxLength: 253
                                type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        allowedAccelerators:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 256
                          type: array
                          description: As in the policy.
                          x-kubernetes-list-type: atomic
                        maxPriority:
                          type: integer
                          description: As in the policy.
                        attemptTimeout:
                          description: As in the policy.
                          type: object
                          properties:
                            default:
                              maxLength: 32
                              pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                              description: The limit of a request that sets none.
                            max:
                              maxLength: 32
                              pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                              description: The most that a request may ask for.
                        idleTimeout:
                          description: As in the policy.
                          type: object
                          properties:
                            default:
                              maxLength: 32
                              pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                              description: The limit of a request that sets none.
                            max:
                              maxLength: 32
                              pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                              description: The most that a request may ask for.
                        allowedStrategies:
                          description: As in the policy.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 2
                          type: array
                          x-kubernetes-list-type: atomic
                        denial:
                          maxLength: 1024
                          type: string
                          description: Why it refuses every request of this user, if it does.
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  resourceQuotas:
                    description: The limits on pods in the namespace's ResourceQuotas. Each key begins with the quota's name.
                    items:
                      description: One limit, and how much of it is in use.
                      required:
                      - key
                      - limit
                      - used
                      type: object
                      properties:
                        key:
                          description: What it limits.
                          maxLength: 253
                          type: string
                        limit:
                          description: The limit, as a quantity.
                          maxLength: 253
                          type: string
                        used:
                          description: How much is in use.
                          maxLength: 253
                          type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  usage:
                    description: Only for a dry run that also has the annotation `usher.dev/usage`.
                    required:
                    - accounting
                    - operatorNamespace
                    type: object
                    properties:
                      accounting:
                        description: Whether device-hours are being counted.
                        type: boolean
                      operatorNamespace:
                        description: The namespace in which a dry run may ask about the whole cluster.
                        maxLength: 253
                        type: string
                      rows:
                        description: One page of rows.
                        items:
                          description: The use of one model by a whole account, or by one of its users in one namespace.
                          required:
                          - account
                          - model
                          - inUse
                          - borrowed
                          - fair
                          - waiting
                          - deviceHours
                          type: object
                          properties:
                            account:
                              description: The account under today's policies.
                              maxLength: 1024
                              type: string
                            namespace:
                              maxLength: 253
                              type: string
                              description: Absent in the row of a whole account.
                            user:
                              maxLength: 1024
                              type: string
                              description: Absent in the row of a whole account, and empty for requests without a user.
                            model:
                              description: The model. In the row of a whole account, it is the key of the guarantee that covers
                                the model, if one does.
                              maxLength: 253
                              type: string
                            guarantee:
                              type: integer
                              description: The devices that the whole account is guaranteed. A user's row repeats it.
                            inUse:
                              description: The devices that pods hold now.
                              type: integer
                            borrowed:
                              description: The devices of work outside the guarantee, whose rank is `Fair` or `Borrowed`.
                              type: integer
                            fair:
                              description: Those of the borrowed devices whose work has the rank `Fair`.
                              type: integer
                            waiting:
                              description: The devices that feasible requests wait for, by their first choices.
                              type: integer
                            deviceHours:
                              description: The device-hours in the period.
                              type: number
                            budgetLeft:
                              type: number
                              description: The device-hours that are left of the tightest budget.
                        maxItems: 1000
                        type: array
                        x-kubernetes-list-type: atomic
                      hasMore:
                        description: Whether there is another page.
                        type: boolean
                      problem:
                        maxLength: 1024
                        type: string
                        description: Why the question was not answered.
              queue:
                description: Its place in the queue and its expected start, while it waits.
                required:
                - position
                - accelerator
                type: object
                properties:
                  position:
                    description: From 1. Exact up to 10; beyond that, rounded down to 11, 20, 50, 100, 200, 500 and so on.
                    type: integer
                  accelerator:
                    description: The first choice that they wait for.
                    maxLength: 253
                    type: string
                  expectedStart:
                    description: When it will have its place. Absent where there is no evidence.
                    required:
                    - by
                    - basis
                    type: object
                    properties:
                      by:
                        description: It should have its place by this time. It may well get it sooner.
                        format: date-time
                        maxLength: 40
                        type: string
                      basis:
                        description: '`TimeLimits` holds unless something that ranks ahead arrives, or a node is lost. `History`
                          goes by what such requests recently waited, and holds about 9 times in 10.'
                        enum:
                        - TimeLimits
                        - History
                        type: string
                        maxLength: 10
              outlook:
                description: The work in its way, while it waits.
                required:
                - seenAt
                type: object
                properties:
                  whyNoExpectedStart:
                    maxLength: 1024
                    type: string
                    description: What evidence is missing for `queue.expectedStart`.
                  inTheWay:
                    description: What holds the devices that it could use.
                    items:
                      description: Work that holds devices which a waiting request could use.
                      required:
                      - whose
                      type: object
                      properties:
                        whose:
                          description: One `Request` of the same namespace, the rest of `ThisNamespace`, all `OtherNamespaces`,
                            or the `OtherPods` that Usher did not create.
                          enum:
                          - Request
                          - ThisNamespace
                          - OtherNamespaces
                          - OtherPods
                          type: string
                          maxLength: 15
                        name:
                          maxLength: 253
                          type: string
                          description: The name of a `Request`.
                        count:
                          description: How many requests, or other pods.
                          type: integer
                        devices:
                          description: How many of the devices they hold.
                          type: integer
                        since:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the oldest got its place.
                        endsBy:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the first of their time limits ends, with its grace period.
                        withoutLimit:
                          description: How many of them have no time limit.
                          type: integer
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  seenAt:
                    description: When that was seen. Behind the first 10, it is only brought up to date when the position
                      changes.
                    format: date-time
                    maxLength: 40
                    type: string
              provisioning:
                description: The new nodes that it waits for.
                required:
                - since
                type: object
                properties:
                  since:
                    description: When they were asked for.
                    format: date-time
                    maxLength: 40
                    type: string
                  pools:
                    description: How many, of which pools.
                    items:
                      description: New nodes that were asked of one pool.
                      required:
                      - name
                      - nodes
                      type: object
                      properties:
                        name:
                          description: The pool.
                          maxLength: 253
                          type: string
                        nodes:
                          description: How many nodes.
                          type: integer
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              preemption:
                description: The work that it waits to see stopped.
                required:
                - since
                - reason
                - requests
                - devices
                type: object
                properties:
                  since:
                    description: When the room was first held.
                    format: date-time
                    maxLength: 40
                    type: string
                  reason:
                    description: What gives the request the right to the room.
                    enum:
                    - Guarantee
                    - FairShare
                    - Priority
                    - Reservation
                    type: string
                    maxLength: 11
                  requests:
                    description: How many requests have to stop. Those that were already stopping are not counted.
                    type: integer
                  devices:
                    description: How many devices those requests hold.
                    type: integer
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              sharing:
                description: Its account and its rank; only where accounts exist or preemption is on.
                required:
                - account
                - rank
                - preemptible
                type: object
                properties:
                  account:
                    description: '`POLICY/NAMESPACE`, `POLICY/USER`, `POLICY` or `(default)`.'
                    maxLength: 600
                    type: string
                  rank:
                    description: Whether it lies within its account's guarantee, within its fair share, or within neither.
                      For a request that waits, this is about its first choice, counted after its account's requests that
                      are ahead of it.
                    enum:
                    - Guaranteed
                    - Fair
                    - Borrowed
                    type: string
                    maxLength: 10
                  preemptible:
                    description: Whether it can be stopped for other work. While it is `Guaranteed`, its account never loses
                      by that.
                    type: boolean
              inForce:
                description: Its time limits and pod defaults; only where a policy sets any.
                type: object
                properties:
                  attemptTimeout:
                    description: The longest time for one run.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  endsAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the running attempt reaches that limit.
                  idleTimeout:
                    description: The longest time that a server may be idle.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  podDefaultsFrom:
                    description: The policies whose `podDefaults` lie under its template.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
              heldBy:
                description: The hold that keeps it suspended. Only an administrator can lift it.
                required:
                - policy
                - reason
                type: object
                properties:
                  policy:
                    description: The policy that holds the request.
                    maxLength: 253
                    type: string
                  reason:
                    description: The administrator's reason.
                    maxLength: 1024
                    type: string
              unsuitablePools:
                description: The pools that it skips for now, because their nodes could not take its pods.
                items:
                  description: A pool whose nodes turned out not to take a request's pods.
                  required:
                  - name
                  - until
                  - digest
                  type: object
                  properties:
                    name:
                      description: The pool.
                      maxLength: 253
                      type: string
                    until:
                      description: Until when the request orders nothing from it.
                      format: date-time
                      maxLength: 40
                      type: string
                    digest:
                      description: A digest of the pool and the pods. If either is edited, the pool is tried again at once.
                      maxLength: 253
                      type: string
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reservedSince:
                format: date-time
                maxLength: 40
                type: string
                description: When nodes were first reserved for it.
              reservedUntilPlaced:
                type: boolean
                description: True if that reservation does not lapse after an hour, because other work can fill the nodes
                  meanwhile.
              attempt:
                description: The current or last run, from 1. It never goes back.
                type: integer
              retries:
                description: Counted retries spent.
                type: integer
              history:
                description: The last runs that ended badly, oldest first.
                items:
                  description: A run that ended badly.
                  required:
                  - cause
                  - attempt
                  - time
                  - counted
                  type: object
                  properties:
                    cause:
                      description: What kind of thing it was.
                      enum:
                      - Preempted
                      - Drained
                      - WorkerDisconnected
                      - OutOfResources
                      - Rejected
                      - StartFailed
                      - TimedOut
                      - Exited
                      type: string
                      maxLength: 18
                    message:
                      description: What was seen.
                      maxLength: 1024
                      type: string
                    pod:
                      maxLength: 253
                      type: string
                      description: The pod that it happened to.
                    node:
                      maxLength: 253
                      type: string
                      description: That pod's node.
                    requirement:
                      maxLength: 253
                      type: string
                      description: That pod's requirement.
                    outOfMemory:
                      maxLength: 253
                      type: string
                      description: The container that was killed for its memory.
                    exitCode:
                      type: integer
                      description: The exit code, where a container exited by itself.
                    preemptedFor:
                      enum:
                      - Guarantee
                      - FairShare
                      - Priority
                      - Reservation
                      type: string
                      description: Why Usher stopped it, where it made room for other work.
                      maxLength: 11
                    attempt:
                      description: Which run it was.
                      type: integer
                    time:
                      description: When the first failure was seen.
                      format: date-time
                      maxLength: 40
                      type: string
                    counted:
                      description: Whether it counted toward `retry.limit`.
                      type: boolean
                    runId:
                      maxLength: 253
                      type: string
                      description: The `runId` that it ran under.
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              output:
                description: The last lines that the latest failed attempt printed. They stay when its pods are gone.
                required:
                - attempt
                type: object
                properties:
                  attempt:
                    description: Which run it was.
                    type: integer
                  pods:
                    description: The pod that failed, and then rank 0 if that is another. A pod whose log could not be read
                      is left out.
                    items:
                      description: The last lines of one container's log.
                      required:
                      - pod
                      - container
                      - text
                      type: object
                      properties:
                        pod:
                          description: The pod.
                          maxLength: 253
                          type: string
                        container:
                          description: The container.
                          maxLength: 253
                          type: string
                        isRankZero:
                          description: Whether this is the first pod of a session that has several.
                          type: boolean
                        text:
                          description: At most 100 lines and 8,192 characters, with no control characters other than line
                            feeds.
                          maxLength: 8192
                          type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
              error:
                description: Why it failed; only in phase `Failed`.
                required:
                - code
                - message
                type: object
                properties:
                  code:
                    description: A gRPC status name.
                    enum:
                    - INTERNAL
                    - RESOURCE_EXHAUSTED
                    - FAILED_PRECONDITION
                    - DEADLINE_EXCEEDED
                    - UNKNOWN
                    - CANCELLED
                    type: string
                    maxLength: 19
                  message:
                    description: What was seen.
                    maxLength: 1024
                    type: string
              conditions:
                description: '`Reconciling`, `Stalled`, `Assigned`, `Ready`, `Complete` and `Failed`, as kstatus reads them.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              url:
                maxLength: 512
                type: string
                description: A server's address inside the cluster.
              update:
                description: An edit of a running server that has not taken effect yet.
                type: object
                properties:
                  outcome:
                    enum:
                    - Denylisted
                    - OtherFailure
                    - TooManyAssignments
                    - Assigned
                    - InsufficientQuota
                    - AllAcceleratorsUnavailable
                    - AcceleratorUnavailable
                    type: string
                    description: The result of trying to place the edited server. Absent until the API server has checked
                      its pod.
                    maxLength: 26
                  message:
                    description: The same, for people.
                    maxLength: 1024
                    type: string
                  hadFallback:
                    description: As in the status, for the edited server.
                    type: boolean
                  requirements:
                    description: As in the status, for the edited server. A place named here is held during the move.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  podSpecHash:
                    maxLength: 253
                    type: string
                    description: The spec that was decided on.
              activity:
                description: What is known of a server's use.
                required:
                - lastActivity
                type: object
                properties:
                  lastActivity:
                    description: When it last worked, or else when it started.
                    format: date-time
                    maxLength: 40
                    type: string
                  stopsAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When it will be suspended if nothing happens. Absent while it is busy or cannot be read.
                  warned:
                    description: Whether an Event has warned of that.
                    type: boolean
                  message:
                    description: Whether it is busy, idle or unreadable, and why.
                    maxLength: 1024
                    type: string
              idle:
                type: boolean
                description: Whether a server was suspended for being idle.
              timedOut:
                type: boolean
                description: Whether a server was suspended because it reached its `attemptTimeout`.
              stopping:
                description: Why the pods are being stopped.
                required:
                - reason
                - since
                type: object
                properties:
                  reason:
                    description: Why.
                    enum:
                    - Failure
                    - Completed
                    - Suspended
                    - Idle
                    - Restarted
                    - Updated
                    - Withdrawn
                    - Preempted
                    - Cancelled
                    type: string
                    maxLength: 9
                  since:
                    description: Since when.
                    format: date-time
                    maxLength: 40
                    type: string
                  evidence:
                    description: What has been seen so far, one entry for each cause.
                    items:
                      description: Something that was seen to go wrong.
                      required:
                      - cause
                      type: object
                      properties:
                        cause:
                          description: What kind of thing it was.
                          enum:
                          - Preempted
                          - Drained
                          - WorkerDisconnected
                          - OutOfResources
                          - Rejected
                          - StartFailed
                          - TimedOut
                          - Exited
                          type: string
                          maxLength: 18
                        message:
                          description: What was seen.
                          maxLength: 1024
                          type: string
                        pod:
                          maxLength: 253
                          type: string
                          description: The pod that it happened to.
                        node:
                          maxLength: 253
                          type: string
                          description: That pod's node.
                        requirement:
                          maxLength: 253
                          type: string
                          description: That pod's requirement.
                        outOfMemory:
                          maxLength: 253
                          type: string
                          description: The container that was killed for its memory.
                        exitCode:
                          type: integer
                          description: The exit code, where a container exited by itself.
                        preemptedFor:
                          enum:
                          - Guarantee
                          - FairShare
                          - Priority
                          - Reservation
                          type: string
                          description: Why Usher stopped it, where it made room for other work.
                          maxLength: 11
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  maxGraceSeconds:
                    type: integer
                    description: The longest grace period that its pods get, where they make room for other work.
              runId:
                maxLength: 253
                type: string
                description: The `runId` that this run belongs to.
              pendingSince:
                format: date-time
                maxLength: 40
                type: string
                description: When it began to wait for a place.
              placedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When this attempt got its place.
              startedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When all pods of this attempt had started.
              nextAttemptAt:
                format: date-time
                maxLength: 40
                type: string
                description: When the back-off ends.
              finishedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When it succeeded or failed.
              edited:
                type: boolean
                description: True if a finished session's spec is no longer the one that it ran with. A new `runId` runs the
                  new spec.
              finishedSpecHash:
                maxLength: 253
                type: string
                description: A digest of the spec with which a session finished.
              consecutiveFailures:
                type: integer
                description: Failures in a row, counted or not. They set the back-off.
              terms:
                description: The parts of the spec that hold for this attempt.
                type: object
                properties:
                  completesWith:
                    description: As in the spec.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  attemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: As in the spec, or else a policy's default. It can be raised.
                  maxAttemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: The maximum that a policy set. It counts from the placement.
                  graceSeconds:
                    type: integer
                    description: 'With a time limit: the longest `terminationGracePeriodSeconds` of its pods.'
                  firstPlacedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: 'For a server that an edit has restarted: the placement from which the maximum counts.'
                  preemptible:
                    type: boolean
                    description: As in the spec.
                  heldSince:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When its room was first held, where other work had to stop for it.
                  backfill:
                    description: Present if it runs on nodes that were reserved for other requests.
                    required:
                    - reservedFor
                    type: object
                    properties:
                      reservedFor:
                        description: The uids of those requests.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      canBeStopped:
                        description: Whether they may stop it. If not, its time limit ends before they can start, and cannot
                          be raised.
                        type: boolean
                      startTimeout:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: 'If they may not stop it: its `startTimeout` at the placement, which cannot be raised
                          either.'
              podSpecHash:
                maxLength: 253
                type: string
                description: A digest of what the pods were made from.
              meaningHash:
                maxLength: 253
                type: string
                description: Digests of what that meant, for a server. An edit that means the same restarts nothing.
              defaultsHash:
                maxLength: 253
                type: string
                description: A digest of the `podDefaults` that the pods were planned with.
              specHash:
                maxLength: 253
                type: string
                description: A digest of the spec with which a server failed or went idle. An edit starts it again.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.user
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchsessions.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Namespaced
  names:
    kind: BatchSession
    plural: batchsessions
    singular: batchsession
    categories:
    - usher
    shortNames:
    - bs
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Outcome
      type: string
      jsonPath: .status.outcome
    - name: Accelerator
      type: string
      jsonPath: .status.requirements[*].assigned.accelerator
    - name: Retries
      type: integer
      jsonPath: .status.retries
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: User
      type: string
      jsonPath: .spec.user
    - name: GPUs
      type: integer
      jsonPath: .status.devices
    - name: Node
      type: string
      jsonPath: .status.requirements[*].assigned.nodes[0]
      priority: 1
    - name: Starts by
      type: string
      jsonPath: .status.queue.expectedStart.by
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Several pods that start together or not at all, and run to completion.
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: Several pods that start together or not at all, and run to completion.
            required:
            - requirements
            type: object
            x-kubernetes-validations:
            - fieldPath: .user
              message: cannot be set, changed or removed after creation
              rule: has(self.user) == has(oldSelf.user) && (!has(self.user) || self.user == oldSelf.user)
            - fieldPath: .dryRun
              message: cannot go from false to true
              rule: oldSelf.dryRun || !self.dryRun
            - fieldPath: .requirements
              message: the replicas must add up to at most 2048 pods
              rule: self.requirements.map(r, r.replicas).sum() <= 2048
            - fieldPath: .completesWith
              message: must hold only names from spec.requirements
              rule: '!has(self.completesWith) || self.completesWith.all(n, self.requirements.exists(r, r.name == n))'
            properties:
              user:
                maxLength: 253
                type: string
                description: Whom policies charge. It cannot be set, changed or removed after creation.
              priority:
                description: Higher is placed first, then older. It counts only within an account. If the catalog turns preemption
                  on, it also stops lower priorities there.
                maximum: 100
                minimum: 0
                type: integer
                default: 10
              preemptible:
                type: boolean
                description: Whether it may be stopped for other work, if the catalog turns preemption on. Unset, a session
                  may be and a server may not. An edit counts from the next attempt.
              dryRun:
                description: Decide and report once per generation; create and reserve nothing. It may go from true to false,
                  never back.
                type: boolean
                default: false
              suspend:
                description: Give the nodes back, and keep the resource and its volumes. No effect on a finished request.
                type: boolean
                default: false
              runId:
                maxLength: 253
                type: string
                description: Any string. A new value starts the request again with a fresh budget, whatever its phase.
              strategy:
                anyOf:
                - enum:
                  - Pack
                  - Spread
                - pattern: ^(?i)(Pack|Spread)$
                description: '`Pack` fills the fullest node that fits; `Spread` takes the emptiest.'
                maxLength: 63
                type: string
                default: Pack
              excludedNodes:
                description: Names of nodes that none of its pods may use.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              pendingTimeout:
                maxLength: 32
                type: string
                description: Fail after waiting this long for a place. `0s` is no limit.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              fallbackAfter:
                maxLength: 32
                type: string
                description: Wait this long for the first choice before any fallback is used. A first choice that can never
                  fit is not waited for.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              startTimeout:
                description: The longest time from placement until every container has started. `0s` is no limit.
                maxLength: 32
                type: string
                default: 30m
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              attemptTimeout:
                maxLength: 32
                type: string
                description: The longest time for one run, from when all its pods have started. `0s` is no limit. A policy
                  may set a default and a maximum. A longer one counts at once, and a shorter one from the next attempt.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              keepOutput:
                type: boolean
                description: With false, the last lines of a failed attempt are not copied to `status.output`, where everyone
                  who may read the request can see them.
              retry:
                description: What happens after a run ends badly.
                type: object
                default: {}
                properties:
                  limit:
                    description: 'Retries after counted failures: 3 means four runs, 0 means one.'
                    maximum: 1000
                    minimum: 0
                    type: integer
                    default: 3
                  backoff:
                    description: The pause before a retry. It doubles with each failure in a row, up to 5 minutes.
                    maxLength: 32
                    type: string
                    default: 5s
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  disconnectAfter:
                    description: How long a node may be not Ready before its pods count as lost.
                    maxLength: 32
                    type: string
                    default: 30s
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  uncounted:
                    description: Causes that retry for free. A given list replaces the default.
                    items:
                      anyOf:
                      - enum:
                        - Preempted
                        - Drained
                        - WorkerDisconnected
                        - OutOfResources
                        - Rejected
                        - StartFailed
                        - TimedOut
                        - Exited
                      - pattern: ^(?i)(Preempted|Drained|WorkerDisconnected|OutOfResources|Rejected|StartFailed|TimedOut|Exited)$
                      maxLength: 63
                      type: string
                    maxItems: 8
                    type: array
                    default:
                    - Preempted
                    - Drained
                    x-kubernetes-list-type: atomic
                  resetAfter:
                    maxLength: 32
                    type: string
                    description: A healthy run of this length refills the budget. With `0s`, nothing does.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  onExit:
                    description: Whether a non-zero exit is retried.
                    type: boolean
                    default: false
                  onTimeout:
                    description: Whether a run that passes `attemptTimeout` is retried. With false, the time limit is final,
                      as in Slurm.
                    type: boolean
                    default: true
                  finalExitCodes:
                    description: Exit codes that are never retried.
                    items:
                      maximum: 255
                      minimum: 1
                      type: integer
                    maxItems: 255
                    type: array
                    x-kubernetes-list-type: atomic
              requirements:
                description: The groups of pods. At most 2,048 pods in all.
                items:
                  description: A group of identical pods.
                  required:
                  - name
                  type: object
                  properties:
                    variant:
                      maxLength: 63
                      type: string
                      description: '`CPU`, `GPU`, `TPU` or `NPU` (Gaudi, Inferentia, Trainium). Alone, it asks for one device
                        of any model.'
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(CPU|GPU|TPU|NPU)$')
                        message: must be CPU, GPU, TPU or NPU
                    accelerator:
                      description: The accelerator, with its fallbacks.
                      type: object
                      properties:
                        type:
                          maxLength: 253
                          type: string
                          description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case and
                            punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any` is every
                            other allowed model of the same vendor and variant, nearest in strength first; `cpu` is no accelerator.
                            Unset, any model serves.'
                        count:
                          maximum: 1024
                          minimum: 1
                          type: integer
                          description: Devices per pod. Unset, it is the first choice's, else the template's device limit,
                            else 1; for a TPU, all of the node's chips.
                        minMemory:
                          anyOf:
                          - enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                          - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            minimum: 0
                            multipleOf: 1
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                          description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first choice's.
                          not:
                            enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                        vendor:
                          maxLength: 63
                          type: string
                          description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                            message: must be NVIDIA, AMD, Intel, Google or AWS
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                              message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                them, such as us-east1-b'
                          maxProperties: 64
                          type: object
                          description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                            ones as a fallback.'
                        fallback:
                          description: Further choices, tried in order.
                          items:
                            description: One accelerator that would do.
                            type: object
                            properties:
                              type:
                                maxLength: 253
                                type: string
                                description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case
                                  and punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any`
                                  is every other allowed model of the same vendor and variant, nearest in strength first;
                                  `cpu` is no accelerator. Unset, any model serves.'
                              count:
                                maximum: 1024
                                minimum: 1
                                type: integer
                                description: Devices per pod. Unset, it is the first choice's, else the template's device
                                  limit, else 1; for a TPU, all of the node's chips.
                              minMemory:
                                anyOf:
                                - enum:
                                  - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                    as 80Gi
                                - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  minimum: 0
                                  multipleOf: 1
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                                description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first
                                  choice's.
                                not:
                                  enum:
                                  - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                    as 80Gi
                              vendor:
                                maxLength: 63
                                type: string
                                description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                                x-kubernetes-validations:
                                - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                                  message: must be NVIDIA, AMD, Intel, Google or AWS
                              nodeSelector:
                                additionalProperties:
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                                    message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                      them, such as us-east1-b'
                                maxProperties: 64
                                type: object
                                description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                                  ones as a fallback.'
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                    shape:
                      maxLength: 63
                      minLength: 1
                      type: string
                      description: A catalog shape. It sets the request and limit of the CPU and memory that the first container
                        leaves unset.
                    nodeShare:
                      type: boolean
                      description: 'With true, the devices come with their share of the chosen node''s CPU and memory: 2 of
                        8 GPUs bring a quarter of what the node''s DaemonSets leave. `/dev/shm` may grow to the size of that
                        memory. The share takes the place of `shape`, which then counts only for a pod that gets no device.
                        CPU or memory that the template sets is kept.'
                    version:
                      maxLength: 63
                      minLength: 1
                      type: string
                      description: A catalog runtime version. It fills an unset image of the first container, by the variant
                        that was assigned.
                    architecture:
                      maxLength: 63
                      type: string
                      description: '`amd64` or `arm64`; `x86_64` and `aarch64` mean the same.'
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(amd64|arm64|x86_64|aarch64)$')
                        message: must be amd64, arm64, x86_64 or aarch64
                    designatedNodes:
                      description: Names of the nodes to use.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 2048
                      type: array
                      x-kubernetes-list-type: atomic
                    designation:
                      anyOf:
                      - enum:
                        - Strict
                        - Preferred
                      - pattern: ^(?i)(Strict|Preferred)$
                      description: '`Strict` uses only the designated nodes; `Preferred` uses them first.'
                      maxLength: 63
                      type: string
                      default: Strict
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: A pod template, as in a Job. The container that has a device limit gets the accelerator,
                        else the first.
                    name:
                      description: The group's name, which is part of its pods' DNS names.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                    replicas:
                      description: How many pods.
                      maximum: 2048
                      minimum: 1
                      type: integer
                      default: 1
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              mode:
                anyOf:
                - enum:
                  - MultiNode
                  - SingleNode
                - pattern: ^(?i)(MultiNode|SingleNode)$
                description: '`SingleNode` puts every pod on one node.'
                maxLength: 63
                type: string
                default: MultiNode
              topologyKey:
                maxLength: 317
                type: string
                description: 'A node label: all pods go where it has one value, such as one zone, one rack or one TPU slice.'
                x-kubernetes-validations:
                - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                  message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone or nvidia.com/gpu
              preferredTopologyKeys:
                description: Node labels, from the widest level to the narrowest, such as a block and then a rack. The pods
                  go to the tightest domain that has room, or else to as few as possible, and neighbouring indexes are close
                  together.
                items:
                  maxLength: 317
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                    message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone or
                      nvidia.com/gpu
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              completesWith:
                description: The requirements whose success ends the session; the others are then stopped. Unset, all.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              cleanupAfter:
                maxLength: 32
                type: string
                description: Delete the pods this long after the session ends. The resource stays, or GitOps would run it
                  again.
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              after:
                description: Sessions and arrays that have to end first. Until then it is `Pending` and holds nothing. If
                  one of them can no longer end as asked, this session fails. A dry run does not wait.
                items:
                  description: A session or an array, in the same namespace, that has to end first.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: Its name. If it does not exist yet, it is waited for.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                    kind:
                      description: '`BatchSession` or `SessionArray`.'
                      maxLength: 63
                      type: string
                      default: BatchSession
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(BatchSession|SessionArray)$')
                        message: must be BatchSession or SessionArray
                    when:
                      description: 'How it has to end: `Succeeded`, `Failed`, or `Finished` for either. One that is cancelled,
                        or is deleted before it ends, counts as failed.'
                      maxLength: 63
                      type: string
                      default: Succeeded
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(Succeeded|Finished|Failed)$')
                        message: must be Succeeded, Finished or Failed
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              startAfter:
                format: date-time
                maxLength: 40
                type: string
                description: It does not ask for a place before this time, such as `2026-12-29T22:00:00Z`.
              cancel:
                type: boolean
                description: With true, its pods are stopped and it ends as `Failed`, with the code `CANCELLED`. To run it
                  again, remove this and give a new `runId`. No effect on a finished session.
          status:
            description: What Usher decided and saw.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              phase:
                enum:
                - Pending
                - Starting
                - Running
                - Stopping
                - Suspended
                - Succeeded
                - Failed
                - Evaluated
                type: string
                description: Where the request is in its life.
                maxLength: 9
              outcome:
                enum:
                - Denylisted
                - OtherFailure
                - TooManyAssignments
                - Assigned
                - InsufficientQuota
                - AllAcceleratorsUnavailable
                - AcceleratorUnavailable
                type: string
                description: The result of the latest try at placing it.
                maxLength: 26
              message:
                maxLength: 1024
                type: string
                description: The state of things in one line.
              hadFallback:
                type: boolean
                description: 'When assigned: some requirement got other than its first choice. Otherwise: more than one was
                  tried.'
              feasible:
                type: boolean
                description: 'For a request without a place: whether it would get one once others have freed what they hold.'
              devices:
                type: integer
                description: How many accelerators all its pods have together, or else ask for as their first choice. Absent
                  for none.
              prerequisites:
                description: The state of `after` and `startAfter`; only where one of them is set.
                type: object
                properties:
                  waiting:
                    description: Whether they hold it back now. Meanwhile it has no place in the queue, and holds nothing.
                    type: boolean
                  after:
                    description: Each dependency, in the order of the spec.
                    items:
                      description: What has become of one entry of `spec.after`.
                      required:
                      - name
                      - kind
                      - when
                      - state
                      type: object
                      properties:
                        name:
                          description: As in the spec.
                          maxLength: 253
                          type: string
                        kind:
                          description: As in the spec.
                          enum:
                          - BatchSession
                          - SessionArray
                          type: string
                          maxLength: 12
                        when:
                          description: As in the spec.
                          enum:
                          - Succeeded
                          - Finished
                          - Failed
                          type: string
                          maxLength: 9
                        state:
                          description: '`Missing` has never been seen. `Deleted` went before it ended, and has a few seconds
                            to be created again. `Met` stays, whatever happens to the dependency later.'
                          enum:
                          - Missing
                          - Unfinished
                          - Deleted
                          - Met
                          - Unmeetable
                          type: string
                          maxLength: 10
                        deletedAt:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When it was found to be gone; only in the state `Deleted`.
                        runId:
                          maxLength: 253
                          type: string
                          description: The `runId` of the waiting resource when this was met. Under a new one it is checked
                            again, if it exists.
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  inCycle:
                    type: boolean
                    description: True if it waits for something that in turn waits for it. The message names the cycle.
              requirements:
                description: Every requirement, placed or not.
                items:
                  description: The verdict on one requirement. A server has one, named `server`.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The requirement's name.
                      maxLength: 253
                      type: string
                    requested:
                      description: The first choice, as it was typed.
                      type: object
                      properties:
                        variant:
                          description: The variant, given or inferred.
                          maxLength: 253
                          type: string
                        accelerator:
                          description: The type; empty for any model or for none.
                          maxLength: 253
                          type: string
                        count:
                          type: integer
                          description: Devices per pod; absent where the node decides, as for a TPU.
                        shape:
                          description: The shape.
                          maxLength: 253
                          type: string
                        version:
                          description: The runtime version.
                          maxLength: 253
                          type: string
                    attempted:
                      description: Each candidate that was tried, in order.
                      items:
                        description: One candidate that was tried.
                        required:
                        - accelerator
                        - reason
                        type: object
                        properties:
                          accelerator:
                            description: The model; `any` for any model and `cpu` for none.
                            maxLength: 253
                            type: string
                          reason:
                            description: What became of it.
                            enum:
                            - Assigned
                            - NoNodes
                            - NoSuchAccelerator
                            - IncompatibleArchitecture
                            - DesignatedNodesUnavailable
                            - NodesExcluded
                            - InsufficientResources
                            - PodLimitExceeded
                            - VolumeUnavailable
                            - VolumeInUse
                            - VolumeNotShareable
                            - VolumeLimitExceeded
                            - QuotaExceeded
                            - NotAllowed
                            - SchedulerRefused
                            - SearchLimitReached
                            - Reserved
                            - Provisioning
                            - ProvisioningTimedOut
                            - PodAffinity
                            - PodAntiAffinity
                            - TopologySpread
                            - Preempting
                            - GuaranteedToOthers
                            - BudgetSpent
                            - Maintenance
                            - NodeSetAside
                            - KeptForDevices
                            - TimeLimitTooLong
                            - StrategyNotAllowed
                            type: string
                            maxLength: 26
                          message:
                            description: The same, for people.
                            maxLength: 1024
                            type: string
                      maxItems: 24
                      type: array
                      x-kubernetes-list-type: atomic
                    assigned:
                      description: Its place; only where it fits.
                      required:
                      - accelerator
                      - count
                      type: object
                      properties:
                        accelerator:
                          description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                          maxLength: 253
                          type: string
                        count:
                          description: Devices per pod.
                          type: integer
                        nodes:
                          description: The node of each pod, by index. Empty text stands for a node that a pool has yet to
                            add.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 2048
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: What each pod costs its node, devices included.
                        share:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: The CPU and memory that come with the devices, under `nodeShare`. They are part of
                            `resources`.
                        resource:
                          maxLength: 253
                          minLength: 1
                          type: string
                          description: The resource name under which the pods ask for their devices, except those in `claims`.
                        claims:
                          description: The pods that get their devices through a ResourceClaim that Usher gives them.
                          items:
                            description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                              Allocation.
                            required:
                            - deviceClass
                            type: object
                            properties:
                              deviceClass:
                                description: The DeviceClass.
                                maxLength: 253
                                minLength: 1
                                type: string
                              selector:
                                maxLength: 10240
                                type: string
                                description: The CEL expression that selects the model.
                              pods:
                                description: The indexes of these pods, unless they are all of the requirement's.
                                items:
                                  type: integer
                                maxItems: 2048
                                type: array
                                x-kubernetes-list-type: atomic
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        ownClaims:
                          description: What the template's own claims are charged. If it asks for no other device, `count`
                            is theirs.
                          type: object
                          properties:
                            count:
                              description: The accelerators that they take.
                              type: integer
                            models:
                              description: Their model. If Usher cannot tell which they will get, they count as each of these
                                until they are allocated.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The part of `resources` that is kept for them.
                            quota:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What they count for under each key of a ResourceQuota.
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                            type: string
                          maxProperties: 64
                          type: object
                          description: Labels that the provider requires the pods to select.
                        tolerations:
                          description: The keys of the device's own taints, which the pods tolerate.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          maxLength: 512
                          minLength: 1
                          type: string
                          description: The image, where it comes from the catalog.
                        admitted:
                          description: What else a ResourceQuota counts; only in a namespace that has one.
                          type: object
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: Its limits on CPU, memory and ephemeral storage.
                            priorityClassName:
                              maxLength: 253
                              type: string
                              description: Its PriorityClass.
                            terminating:
                              description: Whether it has `activeDeadlineSeconds`.
                              type: boolean
                        hidesDevices:
                          type: boolean
                          description: A policy limits the node's devices, so the pod's containers that get none are kept
                            from seeing any.
                    failure:
                      description: What stops it; only where it does not fit.
                      required:
                      - reason
                      type: object
                      properties:
                        reason:
                          description: Why, as one word.
                          enum:
                          - Assigned
                          - NoNodes
                          - NoSuchAccelerator
                          - IncompatibleArchitecture
                          - DesignatedNodesUnavailable
                          - NodesExcluded
                          - InsufficientResources
                          - PodLimitExceeded
                          - VolumeUnavailable
                          - VolumeInUse
                          - VolumeNotShareable
                          - VolumeLimitExceeded
                          - QuotaExceeded
                          - NotAllowed
                          - SchedulerRefused
                          - SearchLimitReached
                          - Reserved
                          - Provisioning
                          - ProvisioningTimedOut
                          - PodAffinity
                          - PodAntiAffinity
                          - TopologySpread
                          - Preempting
                          - GuaranteedToOthers
                          - BudgetSpent
                          - Maintenance
                          - NodeSetAside
                          - KeptForDevices
                          - TimeLimitTooLong
                          - StrategyNotAllowed
                          type: string
                          maxLength: 26
                        message:
                          description: Why, for people.
                          maxLength: 1024
                          type: string
                        unplacedReplicas:
                          type: integer
                          description: How many of its pods found no room.
                        hint:
                          description: What it lacks, as data.
                          type: object
                          properties:
                            closestNode:
                              maxLength: 253
                              type: string
                              description: The node that needs the smallest change.
                            requiredReduction:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for all
                                of them.
                            requiredPodReduction:
                              type: integer
                              description: How many pods too many the nearest otherwise fitting node would have.
                            availableArchitectures:
                              description: Architectures on which the requirement would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableNodes:
                              description: Nodes outside `designatedNodes` on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableAccelerators:
                              description: Other models on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                    succeededIndexes:
                      maxLength: 8192
                      type: string
                      description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              remedies:
                description: What would help, the smallest change first.
                items:
                  description: Something that would help.
                  required:
                  - action
                  - message
                  type: object
                  properties:
                    action:
                      description: The kind of change.
                      enum:
                      - UseAccelerator
                      - ReduceResources
                      - ReduceReplicas
                      - SplitPods
                      - ChangeArchitecture
                      - ChangeDesignatedNodes
                      - AllowExcludedNodes
                      - RelaxTopology
                      - RelaxAffinity
                      - RelaxSpread
                      - RelaxNodeSelection
                      - AddToleration
                      - RemoveHostPorts
                      - MakePreemptible
                      - FallBackNow
                      - ShortenTimeLimit
                      - RaiseTimeLimit
                      - ChangeStrategy
                      - RaiseMemory
                      - RaiseRetryLimit
                      - StopAssignments
                      - Wait
                      - FixSpec
                      - AskAdministrator
                      type: string
                      maxLength: 21
                    message:
                      description: The change, for people.
                      maxLength: 1024
                      type: string
                    patch:
                      maxLength: 32768
                      type: string
                      description: A JSON Patch on the request, checked by the planner to make all of it fit. That of a WorkloadAssignment
                        is for each of its gated pods instead.
                    warning:
                      maxLength: 1024
                      type: string
                      description: What else the patch changes for the program, such as its world size.
                    contradictsTemplate:
                      type: boolean
                      description: True if the patch makes a setting in the template wrong, such as `--nproc-per-node=8`.
                        The warning names it.
                maxItems: 3
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: 'What is valid in the spec but probably a mistake, such as `memory: 64m`. Each starts with its
                  field.'
                items:
                  maxLength: 1024
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              queue:
                description: Its place in the queue and its expected start, while it waits.
                required:
                - position
                - accelerator
                type: object
                properties:
                  position:
                    description: From 1. Exact up to 10; beyond that, rounded down to 11, 20, 50, 100, 200, 500 and so on.
                    type: integer
                  accelerator:
                    description: The first choice that they wait for.
                    maxLength: 253
                    type: string
                  expectedStart:
                    description: When it will have its place. Absent where there is no evidence.
                    required:
                    - by
                    - basis
                    type: object
                    properties:
                      by:
                        description: It should have its place by this time. It may well get it sooner.
                        format: date-time
                        maxLength: 40
                        type: string
                      basis:
                        description: '`TimeLimits` holds unless something that ranks ahead arrives, or a node is lost. `History`
                          goes by what such requests recently waited, and holds about 9 times in 10.'
                        enum:
                        - TimeLimits
                        - History
                        type: string
                        maxLength: 10
              outlook:
                description: The work in its way, while it waits.
                required:
                - seenAt
                type: object
                properties:
                  whyNoExpectedStart:
                    maxLength: 1024
                    type: string
                    description: What evidence is missing for `queue.expectedStart`.
                  inTheWay:
                    description: What holds the devices that it could use.
                    items:
                      description: Work that holds devices which a waiting request could use.
                      required:
                      - whose
                      type: object
                      properties:
                        whose:
                          description: One `Request` of the same namespace, the rest of `ThisNamespace`, all `OtherNamespaces`,
                            or the `OtherPods` that Usher did not create.
                          enum:
                          - Request
                          - ThisNamespace
                          - OtherNamespaces
                          - OtherPods
                          type: string
                          maxLength: 15
                        name:
                          maxLength: 253
                          type: string
                          description: The name of a `Request`.
                        count:
                          description: How many requests, or other pods.
                          type: integer
                        devices:
                          description: How many of the devices they hold.
                          type: integer
                        since:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the oldest got its place.
                        endsBy:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the first of their time limits ends, with its grace period.
                        withoutLimit:
                          description: How many of them have no time limit.
                          type: integer
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  seenAt:
                    description: When that was seen. Behind the first 10, it is only brought up to date when the position
                      changes.
                    format: date-time
                    maxLength: 40
                    type: string
              provisioning:
                description: The new nodes that it waits for.
                required:
                - since
                type: object
                properties:
                  since:
                    description: When they were asked for.
                    format: date-time
                    maxLength: 40
                    type: string
                  pools:
                    description: How many, of which pools.
                    items:
                      description: New nodes that were asked of one pool.
                      required:
                      - name
                      - nodes
                      type: object
                      properties:
                        name:
                          description: The pool.
                          maxLength: 253
                          type: string
                        nodes:
                          description: How many nodes.
                          type: integer
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              preemption:
                description: The work that it waits to see stopped.
                required:
                - since
                - reason
                - requests
                - devices
                type: object
                properties:
                  since:
                    description: When the room was first held.
                    format: date-time
                    maxLength: 40
                    type: string
                  reason:
                    description: What gives the request the right to the room.
                    enum:
                    - Guarantee
                    - FairShare
                    - Priority
                    - Reservation
                    type: string
                    maxLength: 11
                  requests:
                    description: How many requests have to stop. Those that were already stopping are not counted.
                    type: integer
                  devices:
                    description: How many devices those requests hold.
                    type: integer
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              sharing:
                description: Its account and its rank; only where accounts exist or preemption is on.
                required:
                - account
                - rank
                - preemptible
                type: object
                properties:
                  account:
                    description: '`POLICY/NAMESPACE`, `POLICY/USER`, `POLICY` or `(default)`.'
                    maxLength: 600
                    type: string
                  rank:
                    description: Whether it lies within its account's guarantee, within its fair share, or within neither.
                      For a request that waits, this is about its first choice, counted after its account's requests that
                      are ahead of it.
                    enum:
                    - Guaranteed
                    - Fair
                    - Borrowed
                    type: string
                    maxLength: 10
                  preemptible:
                    description: Whether it can be stopped for other work. While it is `Guaranteed`, its account never loses
                      by that.
                    type: boolean
              inForce:
                description: Its time limits and pod defaults; only where a policy sets any.
                type: object
                properties:
                  attemptTimeout:
                    description: The longest time for one run.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  endsAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the running attempt reaches that limit.
                  idleTimeout:
                    description: The longest time that a server may be idle.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  podDefaultsFrom:
                    description: The policies whose `podDefaults` lie under its template.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
              heldBy:
                description: The hold that keeps it suspended. Only an administrator can lift it.
                required:
                - policy
                - reason
                type: object
                properties:
                  policy:
                    description: The policy that holds the request.
                    maxLength: 253
                    type: string
                  reason:
                    description: The administrator's reason.
                    maxLength: 1024
                    type: string
              unsuitablePools:
                description: The pools that it skips for now, because their nodes could not take its pods.
                items:
                  description: A pool whose nodes turned out not to take a request's pods.
                  required:
                  - name
                  - until
                  - digest
                  type: object
                  properties:
                    name:
                      description: The pool.
                      maxLength: 253
                      type: string
                    until:
                      description: Until when the request orders nothing from it.
                      format: date-time
                      maxLength: 40
                      type: string
                    digest:
                      description: A digest of the pool and the pods. If either is edited, the pool is tried again at once.
                      maxLength: 253
                      type: string
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reservedSince:
                format: date-time
                maxLength: 40
                type: string
                description: When nodes were first reserved for it.
              reservedUntilPlaced:
                type: boolean
                description: True if that reservation does not lapse after an hour, because other work can fill the nodes
                  meanwhile.
              attempt:
                description: The current or last run, from 1. It never goes back.
                type: integer
              retries:
                description: Counted retries spent.
                type: integer
              history:
                description: The last runs that ended badly, oldest first.
                items:
                  description: A run that ended badly.
                  required:
                  - cause
                  - attempt
                  - time
                  - counted
                  type: object
                  properties:
                    cause:
                      description: What kind of thing it was.
                      enum:
                      - Preempted
                      - Drained
                      - WorkerDisconnected
                      - OutOfResources
                      - Rejected
                      - StartFailed
                      - TimedOut
                      - Exited
                      type: string
                      maxLength: 18
                    message:
                      description: What was seen.
                      maxLength: 1024
                      type: string
                    pod:
                      maxLength: 253
                      type: string
                      description: The pod that it happened to.
                    node:
                      maxLength: 253
                      type: string
                      description: That pod's node.
                    requirement:
                      maxLength: 253
                      type: string
                      description: That pod's requirement.
                    outOfMemory:
                      maxLength: 253
                      type: string
                      description: The container that was killed for its memory.
                    exitCode:
                      type: integer
                      description: The exit code, where a container exited by itself.
                    preemptedFor:
                      enum:
                      - Guarantee
                      - FairShare
                      - Priority
                      - Reservation
                      type: string
                      description: Why Usher stopped it, where it made room for other work.
                      maxLength: 11
                    attempt:
                      description: Which run it was.
                      type: integer
                    time:
                      description: When the first failure was seen.
                      format: date-time
                      maxLength: 40
                      type: string
                    counted:
                      description: Whether it counted toward `retry.limit`.
                      type: boolean
                    runId:
                      maxLength: 253
                      type: string
                      description: The `runId` that it ran under.
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              output:
                description: The last lines that the latest failed attempt printed. They stay when its pods are gone.
                required:
                - attempt
                type: object
                properties:
                  attempt:
                    description: Which run it was.
                    type: integer
                  pods:
                    description: The pod that failed, and then rank 0 if that is another. A pod whose log could not be read
                      is left out.
                    items:
                      description: The last lines of one container's log.
                      required:
                      - pod
                      - container
                      - text
                      type: object
                      properties:
                        pod:
                          description: The pod.
                          maxLength: 253
                          type: string
                        container:
                          description: The container.
                          maxLength: 253
                          type: string
                        isRankZero:
                          description: Whether this is the first pod of a session that has several.
                          type: boolean
                        text:
                          description: At most 100 lines and 8,192 characters, with no control characters other than line
                            feeds.
                          maxLength: 8192
                          type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
              error:
                description: Why it failed; only in phase `Failed`.
                required:
                - code
                - message
                type: object
                properties:
                  code:
                    description: A gRPC status name.
                    enum:
                    - INTERNAL
                    - RESOURCE_EXHAUSTED
                    - FAILED_PRECONDITION
                    - DEADLINE_EXCEEDED
                    - UNKNOWN
                    - CANCELLED
                    type: string
                    maxLength: 19
                  message:
                    description: What was seen.
                    maxLength: 1024
                    type: string
              conditions:
                description: '`Reconciling`, `Stalled`, `Assigned`, `Ready`, `Complete` and `Failed`, as kstatus reads them.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              stopping:
                description: Why the pods are being stopped.
                required:
                - reason
                - since
                type: object
                properties:
                  reason:
                    description: Why.
                    enum:
                    - Failure
                    - Completed
                    - Suspended
                    - Idle
                    - Restarted
                    - Updated
                    - Withdrawn
                    - Preempted
                    - Cancelled
                    type: string
                    maxLength: 9
                  since:
                    description: Since when.
                    format: date-time
                    maxLength: 40
                    type: string
                  evidence:
                    description: What has been seen so far, one entry for each cause.
                    items:
                      description: Something that was seen to go wrong.
                      required:
                      - cause
                      type: object
                      properties:
                        cause:
                          description: What kind of thing it was.
                          enum:
                          - Preempted
                          - Drained
                          - WorkerDisconnected
                          - OutOfResources
                          - Rejected
                          - StartFailed
                          - TimedOut
                          - Exited
                          type: string
                          maxLength: 18
                        message:
                          description: What was seen.
                          maxLength: 1024
                          type: string
                        pod:
                          maxLength: 253
                          type: string
                          description: The pod that it happened to.
                        node:
                          maxLength: 253
                          type: string
                          description: That pod's node.
                        requirement:
                          maxLength: 253
                          type: string
                          description: That pod's requirement.
                        outOfMemory:
                          maxLength: 253
                          type: string
                          description: The container that was killed for its memory.
                        exitCode:
                          type: integer
                          description: The exit code, where a container exited by itself.
                        preemptedFor:
                          enum:
                          - Guarantee
                          - FairShare
                          - Priority
                          - Reservation
                          type: string
                          description: Why Usher stopped it, where it made room for other work.
                          maxLength: 11
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  maxGraceSeconds:
                    type: integer
                    description: The longest grace period that its pods get, where they make room for other work.
              runId:
                maxLength: 253
                type: string
                description: The `runId` that this run belongs to.
              pendingSince:
                format: date-time
                maxLength: 40
                type: string
                description: When it began to wait for a place.
              placedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When this attempt got its place.
              startedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When all pods of this attempt had started.
              nextAttemptAt:
                format: date-time
                maxLength: 40
                type: string
                description: When the back-off ends.
              finishedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When it succeeded or failed.
              edited:
                type: boolean
                description: True if a finished session's spec is no longer the one that it ran with. A new `runId` runs the
                  new spec.
              finishedSpecHash:
                maxLength: 253
                type: string
                description: A digest of the spec with which a session finished.
              consecutiveFailures:
                type: integer
                description: Failures in a row, counted or not. They set the back-off.
              terms:
                description: The parts of the spec that hold for this attempt.
                type: object
                properties:
                  completesWith:
                    description: As in the spec.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  attemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: As in the spec, or else a policy's default. It can be raised.
                  maxAttemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: The maximum that a policy set. It counts from the placement.
                  graceSeconds:
                    type: integer
                    description: 'With a time limit: the longest `terminationGracePeriodSeconds` of its pods.'
                  firstPlacedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: 'For a server that an edit has restarted: the placement from which the maximum counts.'
                  preemptible:
                    type: boolean
                    description: As in the spec.
                  heldSince:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When its room was first held, where other work had to stop for it.
                  backfill:
                    description: Present if it runs on nodes that were reserved for other requests.
                    required:
                    - reservedFor
                    type: object
                    properties:
                      reservedFor:
                        description: The uids of those requests.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      canBeStopped:
                        description: Whether they may stop it. If not, its time limit ends before they can start, and cannot
                          be raised.
                        type: boolean
                      startTimeout:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: 'If they may not stop it: its `startTimeout` at the placement, which cannot be raised
                          either.'
              podSpecHash:
                maxLength: 253
                type: string
                description: A digest of what the pods were made from.
              defaultsHash:
                maxLength: 253
                type: string
                description: A digest of the `podDefaults` that the pods were planned with.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
        required:
        - spec
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.user
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sessionarrays.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Namespaced
  names:
    kind: SessionArray
    plural: sessionarrays
    singular: sessionarray
    categories:
    - usher
    shortNames:
    - arr
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Total
      type: integer
      jsonPath: .status.total
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Succeeded
      type: integer
      jsonPath: .status.succeeded
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: User
      type: string
      jsonPath: .spec.session.user
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One session that is run many times, each time with another `USHER_ARRAY_INDEX`.
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: One session that is run many times, each time with another `USHER_ARRAY_INDEX`.
            required:
            - session
            type: object
            x-kubernetes-validations:
            - fieldPath: .count
              message: set either count, such as 100, or indexes, such as 0-99 or 7,102, but not both
              rule: has(self.count) != has(self.indexes)
            - fieldPath: .session.dryRun
              message: an array cannot be a dry run; try its session alone, as `usher plan` does
              rule: '!self.session.dryRun'
            properties:
              count:
                maximum: 100000
                minimum: 1
                type: integer
                description: Run the indexes from 0 to one less than this. If it is raised, the new ones run, even after the
                  array ended.
              indexes:
                maxLength: 8192
                type: string
                description: 'Run these indexes, in place of `count`: `0-99`, `7,102`, or `0-99:10` for every tenth. The highest
                  is 99999.'
                x-kubernetes-validations:
                - rule: self.matches(r'^[0-9]{1,5}(-[0-9]{1,5}(:[0-9]{1,5})?)?(, ?[0-9]{1,5}(-[0-9]{1,5}(:[0-9]{1,5})?)?)*$')
                  message: must be indexes from 0 to 99999, such as 0-99 or 7,102, or 0-99:10 for every tenth
              maxRunning:
                description: The most unfinished sessions at a time, whether they have a place or wait for one.
                maximum: 10000
                minimum: 1
                type: integer
                default: 100
              maxFailed:
                maximum: 100000
                minimum: 0
                type: integer
                description: Once more indexes than this have failed, no more are started. Unset, all are run.
              keepSucceeded:
                description: How many of the sessions that succeeded are kept, with their pods and logs. The latest are kept.
                maximum: 1000
                minimum: 0
                type: integer
                default: 20
              keepFailed:
                description: How many of the sessions that failed are kept, with their pods and logs. The first of each kind
                  of failure is kept, and then the earliest.
                maximum: 1000
                minimum: 0
                type: integer
                default: 50
              suspend:
                description: Start no more indexes, and suspend the unfinished sessions. They start again when this is set
                  to false.
                type: boolean
                default: false
              cancel:
                description: Start no more indexes, cancel the unfinished sessions, and end as `Failed` with the code `CANCELLED`.
                  To go on afterwards, set this to false and give a new `runId`. No effect on a finished array.
                type: boolean
                default: false
              runId:
                maxLength: 253
                type: string
                description: Any string. A new value runs the indexes that `rerun` names again, whatever the phase.
              rerun:
                anyOf:
                - enum:
                  - Failed
                  - All
                - pattern: ^(?i)(Failed|All)$
                description: What a new `runId` runs. `Failed` is the indexes that failed, were cancelled or never started;
                  sessions that are under way go on. `All` is every index; sessions that are under way are deleted first.
                maxLength: 63
                type: string
                default: Failed
              after:
                description: Sessions and arrays that have to end before any index starts.
                items:
                  description: A session or an array, in the same namespace, that has to end first.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: Its name. If it does not exist yet, it is waited for.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                    kind:
                      description: '`BatchSession` or `SessionArray`.'
                      maxLength: 63
                      type: string
                      default: BatchSession
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(BatchSession|SessionArray)$')
                        message: must be BatchSession or SessionArray
                    when:
                      description: 'How it has to end: `Succeeded`, `Failed`, or `Finished` for either. One that is cancelled,
                        or is deleted before it ends, counts as failed.'
                      maxLength: 63
                      type: string
                      default: Succeeded
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(Succeeded|Finished|Failed)$')
                        message: must be Succeeded, Finished or Failed
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              startAfter:
                format: date-time
                maxLength: 40
                type: string
                description: No index starts before this time, such as `2026-12-29T22:00:00Z`.
              session:
                description: The spec of each session. Its `user` is the one whom they are charged to. Its `suspend`, `cancel`,
                  `runId`, `after` and `startAfter` count as the array's own. An edit holds for the sessions that are made
                  from then on.
                required:
                - requirements
                type: object
                x-kubernetes-validations:
                - fieldPath: .user
                  message: cannot be set, changed or removed after creation
                  rule: has(self.user) == has(oldSelf.user) && (!has(self.user) || self.user == oldSelf.user)
                - fieldPath: .dryRun
                  message: cannot go from false to true
                  rule: oldSelf.dryRun || !self.dryRun
                - fieldPath: .requirements
                  message: the replicas must add up to at most 2048 pods
                  rule: self.requirements.map(r, r.replicas).sum() <= 2048
                - fieldPath: .completesWith
                  message: must hold only names from spec.requirements
                  rule: '!has(self.completesWith) || self.completesWith.all(n, self.requirements.exists(r, r.name == n))'
                properties:
                  user:
                    maxLength: 253
                    type: string
                    description: Whom policies charge. It cannot be set, changed or removed after creation.
                  priority:
                    description: Higher is placed first, then older. It counts only within an account. If the catalog turns
                      preemption on, it also stops lower priorities there.
                    maximum: 100
                    minimum: 0
                    type: integer
                    default: 10
                  preemptible:
                    type: boolean
                    description: Whether it may be stopped for other work, if the catalog turns preemption on. Unset, a session
                      may be and a server may not. An edit counts from the next attempt.
                  dryRun:
                    description: Decide and report once per generation; create and reserve nothing. It may go from true to
                      false, never back.
                    type: boolean
                    default: false
                  suspend:
                    description: Give the nodes back, and keep the resource and its volumes. No effect on a finished request.
                    type: boolean
                    default: false
                  runId:
                    maxLength: 253
                    type: string
                    description: Any string. A new value starts the request again with a fresh budget, whatever its phase.
                  strategy:
                    anyOf:
                    - enum:
                      - Pack
                      - Spread
                    - pattern: ^(?i)(Pack|Spread)$
                    description: '`Pack` fills the fullest node that fits; `Spread` takes the emptiest.'
                    maxLength: 63
                    type: string
                    default: Pack
                  excludedNodes:
                    description: Names of nodes that none of its pods may use.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 2048
                    type: array
                    x-kubernetes-list-type: atomic
                  pendingTimeout:
                    maxLength: 32
                    type: string
                    description: Fail after waiting this long for a place. `0s` is no limit.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  fallbackAfter:
                    maxLength: 32
                    type: string
                    description: Wait this long for the first choice before any fallback is used. A first choice that can
                      never fit is not waited for.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  startTimeout:
                    description: The longest time from placement until every container has started. `0s` is no limit.
                    maxLength: 32
                    type: string
                    default: 30m
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  attemptTimeout:
                    maxLength: 32
                    type: string
                    description: The longest time for one run, from when all its pods have started. `0s` is no limit. A policy
                      may set a default and a maximum. A longer one counts at once, and a shorter one from the next attempt.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  keepOutput:
                    type: boolean
                    description: With false, the last lines of a failed attempt are not copied to `status.output`, where everyone
                      who may read the request can see them.
                  retry:
                    description: What happens after a run ends badly.
                    type: object
                    default: {}
                    properties:
                      limit:
                        description: 'Retries after counted failures: 3 means four runs, 0 means one.'
                        maximum: 1000
                        minimum: 0
                        type: integer
                        default: 3
                      backoff:
                        description: The pause before a retry. It doubles with each failure in a row, up to 5 minutes.
                        maxLength: 32
                        type: string
                        default: 5s
                        x-kubernetes-validations:
                        - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                          message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                      disconnectAfter:
                        description: How long a node may be not Ready before its pods count as lost.
                        maxLength: 32
                        type: string
                        default: 30s
                        x-kubernetes-validations:
                        - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                          message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                      uncounted:
                        description: Causes that retry for free. A given list replaces the default.
                        items:
                          anyOf:
                          - enum:
                            - Preempted
                            - Drained
                            - WorkerDisconnected
                            - OutOfResources
                            - Rejected
                            - StartFailed
                            - TimedOut
                            - Exited
                          - pattern: ^(?i)(Preempted|Drained|WorkerDisconnected|OutOfResources|Rejected|StartFailed|TimedOut|Exited)$
                          maxLength: 63
                          type: string
                        maxItems: 8
                        type: array
                        default:
                        - Preempted
                        - Drained
                        x-kubernetes-list-type: atomic
                      resetAfter:
                        maxLength: 32
                        type: string
                        description: A healthy run of this length refills the budget. With `0s`, nothing does.
                        x-kubernetes-validations:
                        - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                          message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                      onExit:
                        description: Whether a non-zero exit is retried.
                        type: boolean
                        default: false
                      onTimeout:
                        description: Whether a run that passes `attemptTimeout` is retried. With false, the time limit is
                          final, as in Slurm.
                        type: boolean
                        default: true
                      finalExitCodes:
                        description: Exit codes that are never retried.
                        items:
                          maximum: 255
                          minimum: 1
                          type: integer
                        maxItems: 255
                        type: array
                        x-kubernetes-list-type: atomic
                  requirements:
                    description: The groups of pods. At most 2,048 pods in all.
                    items:
                      description: A group of identical pods.
                      required:
                      - name
                      type: object
                      properties:
                        variant:
                          maxLength: 63
                          type: string
                          description: '`CPU`, `GPU`, `TPU` or `NPU` (Gaudi, Inferentia, Trainium). Alone, it asks for one
                            device of any model.'
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(CPU|GPU|TPU|NPU)$')
                            message: must be CPU, GPU, TPU or NPU
                        accelerator:
                          description: The accelerator, with its fallbacks.
                          type: object
                          properties:
                            type:
                              maxLength: 253
                              type: string
                              description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case
                                and punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any`
                                is every other allowed model of the same vendor and variant, nearest in strength first; `cpu`
                                is no accelerator. Unset, any model serves.'
                            count:
                              maximum: 1024
                              minimum: 1
                              type: integer
                              description: Devices per pod. Unset, it is the first choice's, else the template's device limit,
                                else 1; for a TPU, all of the node's chips.
                            minMemory:
                              anyOf:
                              - enum:
                                - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as
                                  80Gi
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                minimum: 0
                                multipleOf: 1
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                              description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first
                                choice's.
                              not:
                                enum:
                                - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as
                                  80Gi
                            vendor:
                              maxLength: 63
                              type: string
                              description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                              x-kubernetes-validations:
                              - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                                message: must be NVIDIA, AMD, Intel, Google or AWS
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                type: string
                                x-kubernetes-validations:
                                - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                                  message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                    them, such as us-east1-b'
                              maxProperties: 64
                              type: object
                              description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                                ones as a fallback.'
                            fallback:
                              description: Further choices, tried in order.
                              items:
                                description: One accelerator that would do.
                                type: object
                                properties:
                                  type:
                                    maxLength: 253
                                    type: string
                                    description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`.
                                      Case and punctuation are ignored, and a label value such as `nvidia-tesla-t4` works
                                      too. `any` is every other allowed model of the same vendor and variant, nearest in strength
                                      first; `cpu` is no accelerator. Unset, any model serves.'
                                  count:
                                    maximum: 1024
                                    minimum: 1
                                    type: integer
                                    description: Devices per pod. Unset, it is the first choice's, else the template's device
                                      limit, else 1; for a TPU, all of the node's chips.
                                  minMemory:
                                    anyOf:
                                    - enum:
                                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                        as 80Gi
                                    - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      minimum: 0
                                      multipleOf: 1
                                    maxLength: 64
                                    x-kubernetes-int-or-string: true
                                    description: Least nominal memory per device, such as `80Gi`. A fallback inherits the
                                      first choice's.
                                    not:
                                      enum:
                                      - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                        as 80Gi
                                  vendor:
                                    maxLength: 63
                                    type: string
                                    description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                                    x-kubernetes-validations:
                                    - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                                      message: must be NVIDIA, AMD, Intel, Google or AWS
                                  nodeSelector:
                                    additionalProperties:
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                                        message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only
                                          between them, such as us-east1-b'
                                    maxProperties: 64
                                    type: object
                                    description: 'Node labels that this choice alone requires: spot nodes first, say, and
                                      on-demand ones as a fallback.'
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                        shape:
                          maxLength: 63
                          minLength: 1
                          type: string
                          description: A catalog shape. It sets the request and limit of the CPU and memory that the first
                            container leaves unset.
                        nodeShare:
                          type: boolean
                          description: 'With true, the devices come with their share of the chosen node''s CPU and memory:
                            2 of 8 GPUs bring a quarter of what the node''s DaemonSets leave. `/dev/shm` may grow to the size
                            of that memory. The share takes the place of `shape`, which then counts only for a pod that gets
                            no device. CPU or memory that the template sets is kept.'
                        version:
                          maxLength: 63
                          minLength: 1
                          type: string
                          description: A catalog runtime version. It fills an unset image of the first container, by the variant
                            that was assigned.
                        architecture:
                          maxLength: 63
                          type: string
                          description: '`amd64` or `arm64`; `x86_64` and `aarch64` mean the same.'
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(amd64|arm64|x86_64|aarch64)$')
                            message: must be amd64, arm64, x86_64 or aarch64
                        designatedNodes:
                          description: Names of the nodes to use.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 2048
                          type: array
                          x-kubernetes-list-type: atomic
                        designation:
                          anyOf:
                          - enum:
                            - Strict
                            - Preferred
                          - pattern: ^(?i)(Strict|Preferred)$
                          description: '`Strict` uses only the designated nodes; `Preferred` uses them first.'
                          maxLength: 63
                          type: string
                          default: Strict
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: A pod template, as in a Job. The container that has a device limit gets the accelerator,
                            else the first.
                        name:
                          description: The group's name, which is part of its pods' DNS names.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                            message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                        replicas:
                          description: How many pods.
                          maximum: 2048
                          minimum: 1
                          type: integer
                          default: 1
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  mode:
                    anyOf:
                    - enum:
                      - MultiNode
                      - SingleNode
                    - pattern: ^(?i)(MultiNode|SingleNode)$
                    description: '`SingleNode` puts every pod on one node.'
                    maxLength: 63
                    type: string
                    default: MultiNode
                  topologyKey:
                    maxLength: 317
                    type: string
                    description: 'A node label: all pods go where it has one value, such as one zone, one rack or one TPU
                      slice.'
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                      message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone or
                        nvidia.com/gpu
                  preferredTopologyKeys:
                    description: Node labels, from the widest level to the narrowest, such as a block and then a rack. The
                      pods go to the tightest domain that has room, or else to as few as possible, and neighbouring indexes
                      are close together.
                    items:
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                        message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone
                          or nvidia.com/gpu
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  completesWith:
                    description: The requirements whose success ends the session; the others are then stopped. Unset, all.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  cleanupAfter:
                    maxLength: 32
                    type: string
                    description: Delete the pods this long after the session ends. The resource stays, or GitOps would run
                      it again.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  after:
                    description: Sessions and arrays that have to end first. Until then it is `Pending` and holds nothing.
                      If one of them can no longer end as asked, this session fails. A dry run does not wait.
                    items:
                      description: A session or an array, in the same namespace, that has to end first.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: Its name. If it does not exist yet, it is waited for.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                        kind:
                          description: '`BatchSession` or `SessionArray`.'
                          maxLength: 63
                          type: string
                          default: BatchSession
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(BatchSession|SessionArray)$')
                            message: must be BatchSession or SessionArray
                        when:
                          description: 'How it has to end: `Succeeded`, `Failed`, or `Finished` for either. One that is cancelled,
                            or is deleted before it ends, counts as failed.'
                          maxLength: 63
                          type: string
                          default: Succeeded
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(Succeeded|Finished|Failed)$')
                            message: must be Succeeded, Finished or Failed
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  startAfter:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: It does not ask for a place before this time, such as `2026-12-29T22:00:00Z`.
                  cancel:
                    type: boolean
                    description: With true, its pods are stopped and it ends as `Failed`, with the code `CANCELLED`. To run
                      it again, remove this and give a new `runId`. No effect on a finished session.
          status:
            description: How far the array has come.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              phase:
                enum:
                - Pending
                - Running
                - Stopping
                - Suspended
                - Succeeded
                - Failed
                type: string
                description: It is `Pending` until a session has had a place. It ends as `Succeeded` only if every index did.
                maxLength: 9
              message:
                maxLength: 1024
                type: string
                description: The state of things in one line.
              total:
                description: How many indexes it has.
                type: integer
              running:
                description: How many sessions are unfinished.
                type: integer
              waiting:
                description: How many of the unfinished sessions have no place.
                type: integer
              succeeded:
                description: How many indexes have succeeded.
                type: integer
              failed:
                description: How many indexes have failed for good, were cancelled, or had their session deleted before it
                  ended.
                type: integer
              runningIndexes:
                maxLength: 2048
                type: string
                description: The indexes of the unfinished sessions, written as `failedIndexes` is.
              succeededIndexes:
                maxLength: 2048
                type: string
                description: The indexes that have succeeded, written as `failedIndexes` is.
              failedIndexes:
                maxLength: 2048
                type: string
                description: 'The indexes that have failed, as in a Job: `0-3,7`. Past 2,048 characters the list ends with
                  `,...`.'
              failures:
                description: The first ten ways in which indexes have failed under this `runId`.
                items:
                  description: The indexes that failed in one way.
                  required:
                  - reason
                  - count
                  - index
                  type: object
                  properties:
                    reason:
                      description: The way, in a few words, such as `exited with code 1` or `OutOfResources`.
                      maxLength: 253
                      type: string
                    count:
                      description: How many indexes failed in this way.
                      type: integer
                    index:
                      description: The first of them. Its session is kept, unless `keepFailed` leaves no room for it.
                      type: integer
                    message:
                      description: What that session said.
                      maxLength: 1024
                      type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              output:
                description: The last lines of the pod that failed, for the first index under this `runId` that failed and
                  had any.
                required:
                - attempt
                type: object
                properties:
                  attempt:
                    description: Which run it was.
                    type: integer
                  pods:
                    description: The pod that failed, and then rank 0 if that is another. A pod whose log could not be read
                      is left out.
                    items:
                      description: The last lines of one container's log.
                      required:
                      - pod
                      - container
                      - text
                      type: object
                      properties:
                        pod:
                          description: The pod.
                          maxLength: 253
                          type: string
                        container:
                          description: The container.
                          maxLength: 253
                          type: string
                        isRankZero:
                          description: Whether this is the first pod of a session that has several.
                          type: boolean
                        text:
                          description: At most 100 lines and 8,192 characters, with no control characters other than line
                            feeds.
                          maxLength: 8192
                          type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
              remedies:
                description: What would help the sessions, while none has a place or once they have failed. A patch applies
                  to the array.
                items:
                  description: Something that would help.
                  required:
                  - action
                  - message
                  type: object
                  properties:
                    action:
                      description: The kind of change.
                      enum:
                      - UseAccelerator
                      - ReduceResources
                      - ReduceReplicas
                      - SplitPods
                      - ChangeArchitecture
                      - ChangeDesignatedNodes
                      - AllowExcludedNodes
                      - RelaxTopology
                      - RelaxAffinity
                      - RelaxSpread
                      - RelaxNodeSelection
                      - AddToleration
                      - RemoveHostPorts
                      - MakePreemptible
                      - FallBackNow
                      - ShortenTimeLimit
                      - RaiseTimeLimit
                      - ChangeStrategy
                      - RaiseMemory
                      - RaiseRetryLimit
                      - StopAssignments
                      - Wait
                      - FixSpec
                      - AskAdministrator
                      type: string
                      maxLength: 21
                    message:
                      description: The change, for people.
                      maxLength: 1024
                      type: string
                    patch:
                      maxLength: 32768
                      type: string
                      description: A JSON Patch on the request, checked by the planner to make all of it fit. That of a WorkloadAssignment
                        is for each of its gated pods instead.
                    warning:
                      maxLength: 1024
                      type: string
                      description: What else the patch changes for the program, such as its world size.
                    contradictsTemplate:
                      type: boolean
                      description: True if the patch makes a setting in the template wrong, such as `--nproc-per-node=8`.
                        The warning names it.
                maxItems: 3
                type: array
                x-kubernetes-list-type: atomic
              prerequisites:
                description: The state of `after` and `startAfter`; only where one of them is set.
                type: object
                properties:
                  waiting:
                    description: Whether they hold it back now. Meanwhile it has no place in the queue, and holds nothing.
                    type: boolean
                  after:
                    description: Each dependency, in the order of the spec.
                    items:
                      description: What has become of one entry of `spec.after`.
                      required:
                      - name
                      - kind
                      - when
                      - state
                      type: object
                      properties:
                        name:
                          description: As in the spec.
                          maxLength: 253
                          type: string
                        kind:
                          description: As in the spec.
                          enum:
                          - BatchSession
                          - SessionArray
                          type: string
                          maxLength: 12
                        when:
                          description: As in the spec.
                          enum:
                          - Succeeded
                          - Finished
                          - Failed
                          type: string
                          maxLength: 9
                        state:
                          description: '`Missing` has never been seen. `Deleted` went before it ended, and has a few seconds
                            to be created again. `Met` stays, whatever happens to the dependency later.'
                          enum:
                          - Missing
                          - Unfinished
                          - Deleted
                          - Met
                          - Unmeetable
                          type: string
                          maxLength: 10
                        deletedAt:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When it was found to be gone; only in the state `Deleted`.
                        runId:
                          maxLength: 253
                          type: string
                          description: The `runId` of the waiting resource when this was met. Under a new one it is checked
                            again, if it exists.
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  inCycle:
                    type: boolean
                    description: True if it waits for something that in turn waits for it. The message names the cycle.
              heldBy:
                description: The administrator's hold, while it is on all of the unfinished sessions.
                required:
                - policy
                - reason
                type: object
                properties:
                  policy:
                    description: The policy that holds the request.
                    maxLength: 253
                    type: string
                  reason:
                    description: The administrator's reason.
                    maxLength: 1024
                    type: string
              error:
                description: Why it failed; only in phase `Failed`.
                required:
                - code
                - message
                type: object
                properties:
                  code:
                    description: A gRPC status name.
                    enum:
                    - INTERNAL
                    - RESOURCE_EXHAUSTED
                    - FAILED_PRECONDITION
                    - DEADLINE_EXCEEDED
                    - UNKNOWN
                    - CANCELLED
                    type: string
                    maxLength: 19
                  message:
                    description: What was seen.
                    maxLength: 1024
                    type: string
              conditions:
                description: '`Reconciling`, `Stalled`, `Ready`, `Complete` and `Failed`, as kstatus reads them.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              runId:
                maxLength: 253
                type: string
                description: The `runId` that this run belongs to.
              startedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When a session of this run first had a place.
              finishedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When it succeeded or failed.
              progress:
                description: The exact state of every index, from which a new operator process goes on.
                type: object
                properties:
                  run:
                    description: This goes up with each new `runId`. A session is marked with the value at its creation.
                    type: integer
                  running:
                    description: The indexes whose sessions exist and may start.
                    maxLength: 16800
                    type: string
                  succeeded:
                    description: The indexes that have succeeded.
                    maxLength: 16800
                    type: string
                  failed:
                    description: The indexes that have failed.
                    maxLength: 16800
                    type: string
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
        required:
        - spec
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.session.user
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadassignments.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Namespaced
  names:
    kind: WorkloadAssignment
    plural: workloadassignments
    singular: workloadassignment
    categories:
    - usher
    shortNames:
    - wa
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Outcome
      type: string
      jsonPath: .status.outcome
    - name: Accelerator
      type: string
      jsonPath: .status.requirements[*].assigned.accelerator
    - name: Pods
      type: integer
      jsonPath: .status.group.size
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: User
      type: string
      jsonPath: .spec.user
    - name: GPUs
      type: integer
      jsonPath: .status.devices
    - name: Node
      type: string
      jsonPath: .status.requirements[*].assigned.nodes[0]
      priority: 1
    - name: Starts by
      type: string
      jsonPath: .status.queue.expectedStart.by
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A group of pods that another controller creates, and that start together or not at all. Only the operator
          writes it.
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: A group of pods that another controller creates, and that start together or not at all. Only the
              operator writes it.
            required:
            - requirements
            type: object
            properties:
              user:
                maxLength: 253
                type: string
                description: 'Whom policies charge: the pods'' `usher.dev/user`, where the operator may believe it.'
              priority:
                description: Higher is placed first, then older. It counts only within an account. If the catalog turns preemption
                  on, it also stops lower priorities there.
                maximum: 100
                minimum: 0
                type: integer
                default: 10
              preemptible:
                type: boolean
                description: 'Whether it may be stopped for other work. It may only if every pod has `usher.dev/preemptible:
                  "true"`.'
              requirements:
                description: The groups of pods. At most 2,048 pods in all.
                items:
                  description: A group of identical pods.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The group's name, which is part of its pods' DNS names.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                    replicas:
                      description: How many pods.
                      maximum: 2048
                      minimum: 1
                      type: integer
                      default: 1
                    accelerator:
                      description: The accelerator, with its fallbacks.
                      type: object
                      properties:
                        type:
                          maxLength: 253
                          type: string
                          description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case and
                            punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any` is every
                            other allowed model of the same vendor and variant, nearest in strength first; `cpu` is no accelerator.
                            Unset, any model serves.'
                        count:
                          maximum: 1024
                          minimum: 1
                          type: integer
                          description: Devices per pod. Unset, it is the first choice's, else the template's device limit,
                            else 1; for a TPU, all of the node's chips.
                        minMemory:
                          anyOf:
                          - enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                          - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            minimum: 0
                            multipleOf: 1
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                          description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first choice's.
                          not:
                            enum:
                            - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                        vendor:
                          maxLength: 63
                          type: string
                          description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                            message: must be NVIDIA, AMD, Intel, Google or AWS
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                              message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                them, such as us-east1-b'
                          maxProperties: 64
                          type: object
                          description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                            ones as a fallback.'
                        fallback:
                          description: Further choices, tried in order.
                          items:
                            description: One accelerator that would do.
                            type: object
                            properties:
                              type:
                                maxLength: 253
                                type: string
                                description: 'A model: `H100`, `A100-80GB`, `A100/1g.5gb` (a MIG slice) or `T4/shared`. Case
                                  and punctuation are ignored, and a label value such as `nvidia-tesla-t4` works too. `any`
                                  is every other allowed model of the same vendor and variant, nearest in strength first;
                                  `cpu` is no accelerator. Unset, any model serves.'
                              count:
                                maximum: 1024
                                minimum: 1
                                type: integer
                                description: Devices per pod. Unset, it is the first choice's, else the template's device
                                  limit, else 1; for a TPU, all of the node's chips.
                              minMemory:
                                anyOf:
                                - enum:
                                  - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                    as 80Gi
                                - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  minimum: 0
                                  multipleOf: 1
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                                description: Least nominal memory per device, such as `80Gi`. A fallback inherits the first
                                  choice's.
                                not:
                                  enum:
                                  - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such
                                    as 80Gi
                              vendor:
                                maxLength: 63
                                type: string
                                description: '`NVIDIA`, `AMD`, `Intel`, `Google` or `AWS`.'
                                x-kubernetes-validations:
                                - rule: self.matches(r'^(?i)(NVIDIA|AMD|Intel|Google|AWS)$')
                                  message: must be NVIDIA, AMD, Intel, Google or AWS
                              nodeSelector:
                                additionalProperties:
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                                    message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                      them, such as us-east1-b'
                                maxProperties: 64
                                type: object
                                description: 'Node labels that this choice alone requires: spot nodes first, say, and on-demand
                                  ones as a fallback.'
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: A pod template, as in a Job. The container that has a device limit gets the accelerator,
                        else the first.
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              problem:
                maxLength: 1024
                type: string
                description: What is wrong with the pods' annotations. Until it is mended, no pod is released.
          status:
            description: What Usher decided and saw.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              phase:
                enum:
                - Pending
                - Starting
                - Running
                - Stopping
                - Suspended
                - Succeeded
                - Failed
                - Evaluated
                type: string
                description: Where the request is in its life.
                maxLength: 9
              outcome:
                enum:
                - Denylisted
                - OtherFailure
                - TooManyAssignments
                - Assigned
                - InsufficientQuota
                - AllAcceleratorsUnavailable
                - AcceleratorUnavailable
                type: string
                description: The result of the latest try at placing it.
                maxLength: 26
              message:
                maxLength: 1024
                type: string
                description: The state of things in one line.
              hadFallback:
                type: boolean
                description: 'When assigned: some requirement got other than its first choice. Otherwise: more than one was
                  tried.'
              feasible:
                type: boolean
                description: 'For a request without a place: whether it would get one once others have freed what they hold.'
              devices:
                type: integer
                description: How many accelerators all its pods have together, or else ask for as their first choice. Absent
                  for none.
              requirements:
                description: Every requirement, placed or not.
                items:
                  description: The verdict on one requirement. A server has one, named `server`.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The requirement's name.
                      maxLength: 253
                      type: string
                    requested:
                      description: The first choice, as it was typed.
                      type: object
                      properties:
                        variant:
                          description: The variant, given or inferred.
                          maxLength: 253
                          type: string
                        accelerator:
                          description: The type; empty for any model or for none.
                          maxLength: 253
                          type: string
                        count:
                          type: integer
                          description: Devices per pod; absent where the node decides, as for a TPU.
                        shape:
                          description: The shape.
                          maxLength: 253
                          type: string
                        version:
                          description: The runtime version.
                          maxLength: 253
                          type: string
                    attempted:
                      description: Each candidate that was tried, in order.
                      items:
                        description: One candidate that was tried.
                        required:
                        - accelerator
                        - reason
                        type: object
                        properties:
                          accelerator:
                            description: The model; `any` for any model and `cpu` for none.
                            maxLength: 253
                            type: string
                          reason:
                            description: What became of it.
                            enum:
                            - Assigned
                            - NoNodes
                            - NoSuchAccelerator
                            - IncompatibleArchitecture
                            - DesignatedNodesUnavailable
                            - NodesExcluded
                            - InsufficientResources
                            - PodLimitExceeded
                            - VolumeUnavailable
                            - VolumeInUse
                            - VolumeNotShareable
                            - VolumeLimitExceeded
                            - QuotaExceeded
                            - NotAllowed
                            - SchedulerRefused
                            - SearchLimitReached
                            - Reserved
                            - Provisioning
                            - ProvisioningTimedOut
                            - PodAffinity
                            - PodAntiAffinity
                            - TopologySpread
                            - Preempting
                            - GuaranteedToOthers
                            - BudgetSpent
                            - Maintenance
                            - NodeSetAside
                            - KeptForDevices
                            - TimeLimitTooLong
                            - StrategyNotAllowed
                            type: string
                            maxLength: 26
                          message:
                            description: The same, for people.
                            maxLength: 1024
                            type: string
                      maxItems: 24
                      type: array
                      x-kubernetes-list-type: atomic
                    assigned:
                      description: Its place; only where it fits.
                      required:
                      - accelerator
                      - count
                      type: object
                      properties:
                        accelerator:
                          description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                          maxLength: 253
                          type: string
                        count:
                          description: Devices per pod.
                          type: integer
                        nodes:
                          description: The node of each pod, by index. Empty text stands for a node that a pool has yet to
                            add.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 2048
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: What each pod costs its node, devices included.
                        share:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          maxProperties: 64
                          type: object
                          description: The CPU and memory that come with the devices, under `nodeShare`. They are part of
                            `resources`.
                        resource:
                          maxLength: 253
                          minLength: 1
                          type: string
                          description: The resource name under which the pods ask for their devices, except those in `claims`.
                        claims:
                          description: The pods that get their devices through a ResourceClaim that Usher gives them.
                          items:
                            description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                              Allocation.
                            required:
                            - deviceClass
                            type: object
                            properties:
                              deviceClass:
                                description: The DeviceClass.
                                maxLength: 253
                                minLength: 1
                                type: string
                              selector:
                                maxLength: 10240
                                type: string
                                description: The CEL expression that selects the model.
                              pods:
                                description: The indexes of these pods, unless they are all of the requirement's.
                                items:
                                  type: integer
                                maxItems: 2048
                                type: array
                                x-kubernetes-list-type: atomic
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        ownClaims:
                          description: What the template's own claims are charged. If it asks for no other device, `count`
                            is theirs.
                          type: object
                          properties:
                            count:
                              description: The accelerators that they take.
                              type: integer
                            models:
                              description: Their model. If Usher cannot tell which they will get, they count as each of these
                                until they are allocated.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The part of `resources` that is kept for them.
                            quota:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What they count for under each key of a ResourceQuota.
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                            type: string
                          maxProperties: 64
                          type: object
                          description: Labels that the provider requires the pods to select.
                        tolerations:
                          description: The keys of the device's own taints, which the pods tolerate.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          maxLength: 512
                          minLength: 1
                          type: string
                          description: The image, where it comes from the catalog.
                        admitted:
                          description: What else a ResourceQuota counts; only in a namespace that has one.
                          type: object
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: Its limits on CPU, memory and ephemeral storage.
                            priorityClassName:
                              maxLength: 253
                              type: string
                              description: Its PriorityClass.
                            terminating:
                              description: Whether it has `activeDeadlineSeconds`.
                              type: boolean
                        hidesDevices:
                          type: boolean
                          description: A policy limits the node's devices, so the pod's containers that get none are kept
                            from seeing any.
                    failure:
                      description: What stops it; only where it does not fit.
                      required:
                      - reason
                      type: object
                      properties:
                        reason:
                          description: Why, as one word.
                          enum:
                          - Assigned
                          - NoNodes
                          - NoSuchAccelerator
                          - IncompatibleArchitecture
                          - DesignatedNodesUnavailable
                          - NodesExcluded
                          - InsufficientResources
                          - PodLimitExceeded
                          - VolumeUnavailable
                          - VolumeInUse
                          - VolumeNotShareable
                          - VolumeLimitExceeded
                          - QuotaExceeded
                          - NotAllowed
                          - SchedulerRefused
                          - SearchLimitReached
                          - Reserved
                          - Provisioning
                          - ProvisioningTimedOut
                          - PodAffinity
                          - PodAntiAffinity
                          - TopologySpread
                          - Preempting
                          - GuaranteedToOthers
                          - BudgetSpent
                          - Maintenance
                          - NodeSetAside
                          - KeptForDevices
                          - TimeLimitTooLong
                          - StrategyNotAllowed
                          type: string
                          maxLength: 26
                        message:
                          description: Why, for people.
                          maxLength: 1024
                          type: string
                        unplacedReplicas:
                          type: integer
                          description: How many of its pods found no room.
                        hint:
                          description: What it lacks, as data.
                          type: object
                          properties:
                            closestNode:
                              maxLength: 253
                              type: string
                              description: The node that needs the smallest change.
                            requiredReduction:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for all
                                of them.
                            requiredPodReduction:
                              type: integer
                              description: How many pods too many the nearest otherwise fitting node would have.
                            availableArchitectures:
                              description: Architectures on which the requirement would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableNodes:
                              description: Nodes outside `designatedNodes` on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            availableAccelerators:
                              description: Other models on which it would fit now.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                    succeededIndexes:
                      maxLength: 8192
                      type: string
                      description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              group:
                description: The pods of a WorkloadAssignment.
                type: object
                properties:
                  size:
                    description: How many pods have to exist before any is released.
                    type: integer
                  gated:
                    description: How many gated pods have no place.
                    type: integer
                  waiting:
                    additionalProperties:
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 2048
                      type: array
                      x-kubernetes-list-type: atomic
                    maxProperties: 32
                    type: object
                    description: By requirement, the gated pods for which a place is being looked for.
                  placed:
                    additionalProperties:
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 2048
                      type: array
                      x-kubernetes-list-type: atomic
                    maxProperties: 32
                    type: object
                    description: By requirement, the pod in each place of `assigned.nodes` that has not been given back. Empty
                      text stands for a place that is held for a replacement.
                  heldUntil:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the places that are held for replacements are given back.
              remedies:
                description: What would help, the smallest change first.
                items:
                  description: Something that would help.
                  required:
                  - action
                  - message
                  type: object
                  properties:
                    action:
                      description: The kind of change.
                      enum:
                      - UseAccelerator
                      - ReduceResources
                      - ReduceReplicas
                      - SplitPods
                      - ChangeArchitecture
                      - ChangeDesignatedNodes
                      - AllowExcludedNodes
                      - RelaxTopology
                      - RelaxAffinity
                      - RelaxSpread
                      - RelaxNodeSelection
                      - AddToleration
                      - RemoveHostPorts
                      - MakePreemptible
                      - FallBackNow
                      - ShortenTimeLimit
                      - RaiseTimeLimit
                      - ChangeStrategy
                      - RaiseMemory
                      - RaiseRetryLimit
                      - StopAssignments
                      - Wait
                      - FixSpec
                      - AskAdministrator
                      type: string
                      maxLength: 21
                    message:
                      description: The change, for people.
                      maxLength: 1024
                      type: string
                    patch:
                      maxLength: 32768
                      type: string
                      description: A JSON Patch on the request, checked by the planner to make all of it fit. That of a WorkloadAssignment
                        is for each of its gated pods instead.
                    warning:
                      maxLength: 1024
                      type: string
                      description: What else the patch changes for the program, such as its world size.
                    contradictsTemplate:
                      type: boolean
                      description: True if the patch makes a setting in the template wrong, such as `--nproc-per-node=8`.
                        The warning names it.
                maxItems: 3
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: 'What is valid in the spec but probably a mistake, such as `memory: 64m`. Each starts with its
                  field.'
                items:
                  maxLength: 1024
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              queue:
                description: Its place in the queue and its expected start, while it waits.
                required:
                - position
                - accelerator
                type: object
                properties:
                  position:
                    description: From 1. Exact up to 10; beyond that, rounded down to 11, 20, 50, 100, 200, 500 and so on.
                    type: integer
                  accelerator:
                    description: The first choice that they wait for.
                    maxLength: 253
                    type: string
                  expectedStart:
                    description: When it will have its place. Absent where there is no evidence.
                    required:
                    - by
                    - basis
                    type: object
                    properties:
                      by:
                        description: It should have its place by this time. It may well get it sooner.
                        format: date-time
                        maxLength: 40
                        type: string
                      basis:
                        description: '`TimeLimits` holds unless something that ranks ahead arrives, or a node is lost. `History`
                          goes by what such requests recently waited, and holds about 9 times in 10.'
                        enum:
                        - TimeLimits
                        - History
                        type: string
                        maxLength: 10
              outlook:
                description: The work in its way, while it waits.
                required:
                - seenAt
                type: object
                properties:
                  whyNoExpectedStart:
                    maxLength: 1024
                    type: string
                    description: What evidence is missing for `queue.expectedStart`.
                  inTheWay:
                    description: What holds the devices that it could use.
                    items:
                      description: Work that holds devices which a waiting request could use.
                      required:
                      - whose
                      type: object
                      properties:
                        whose:
                          description: One `Request` of the same namespace, the rest of `ThisNamespace`, all `OtherNamespaces`,
                            or the `OtherPods` that Usher did not create.
                          enum:
                          - Request
                          - ThisNamespace
                          - OtherNamespaces
                          - OtherPods
                          type: string
                          maxLength: 15
                        name:
                          maxLength: 253
                          type: string
                          description: The name of a `Request`.
                        count:
                          description: How many requests, or other pods.
                          type: integer
                        devices:
                          description: How many of the devices they hold.
                          type: integer
                        since:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the oldest got its place.
                        endsBy:
                          format: date-time
                          maxLength: 40
                          type: string
                          description: When the first of their time limits ends, with its grace period.
                        withoutLimit:
                          description: How many of them have no time limit.
                          type: integer
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  seenAt:
                    description: When that was seen. Behind the first 10, it is only brought up to date when the position
                      changes.
                    format: date-time
                    maxLength: 40
                    type: string
              provisioning:
                description: The new nodes that it waits for.
                required:
                - since
                type: object
                properties:
                  since:
                    description: When they were asked for.
                    format: date-time
                    maxLength: 40
                    type: string
                  pools:
                    description: How many, of which pools.
                    items:
                      description: New nodes that were asked of one pool.
                      required:
                      - name
                      - nodes
                      type: object
                      properties:
                        name:
                          description: The pool.
                          maxLength: 253
                          type: string
                        nodes:
                          description: How many nodes.
                          type: integer
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              preemption:
                description: The work that it waits to see stopped.
                required:
                - since
                - reason
                - requests
                - devices
                type: object
                properties:
                  since:
                    description: When the room was first held.
                    format: date-time
                    maxLength: 40
                    type: string
                  reason:
                    description: What gives the request the right to the room.
                    enum:
                    - Guarantee
                    - FairShare
                    - Priority
                    - Reservation
                    type: string
                    maxLength: 11
                  requests:
                    description: How many requests have to stop. Those that were already stopping are not counted.
                    type: integer
                  devices:
                    description: How many devices those requests hold.
                    type: integer
                  held:
                    description: The places and quota that are held for the request meanwhile.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
              sharing:
                description: Its account and its rank; only where accounts exist or preemption is on.
                required:
                - account
                - rank
                - preemptible
                type: object
                properties:
                  account:
                    description: '`POLICY/NAMESPACE`, `POLICY/USER`, `POLICY` or `(default)`.'
                    maxLength: 600
                    type: string
                  rank:
                    description: Whether it lies within its account's guarantee, within its fair share, or within neither.
                      For a request that waits, this is about its first choice, counted after its account's requests that
                      are ahead of it.
                    enum:
                    - Guaranteed
                    - Fair
                    - Borrowed
                    type: string
                    maxLength: 10
                  preemptible:
                    description: Whether it can be stopped for other work. While it is `Guaranteed`, its account never loses
                      by that.
                    type: boolean
              inForce:
                description: Its time limits and pod defaults; only where a policy sets any.
                type: object
                properties:
                  attemptTimeout:
                    description: The longest time for one run.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  endsAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the running attempt reaches that limit.
                  idleTimeout:
                    description: The longest time that a server may be idle.
                    type: object
                    properties:
                      value:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The limit. Absent, there is none.
                      setBy:
                        maxLength: 253
                        type: string
                        description: The policy that the value comes from. Absent, it is the request's own.
                      max:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: The most that the request may ask for.
                  podDefaultsFrom:
                    description: The policies whose `podDefaults` lie under its template.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
              heldBy:
                description: The hold that keeps it suspended. Only an administrator can lift it.
                required:
                - policy
                - reason
                type: object
                properties:
                  policy:
                    description: The policy that holds the request.
                    maxLength: 253
                    type: string
                  reason:
                    description: The administrator's reason.
                    maxLength: 1024
                    type: string
              unsuitablePools:
                description: The pools that it skips for now, because their nodes could not take its pods.
                items:
                  description: A pool whose nodes turned out not to take a request's pods.
                  required:
                  - name
                  - until
                  - digest
                  type: object
                  properties:
                    name:
                      description: The pool.
                      maxLength: 253
                      type: string
                    until:
                      description: Until when the request orders nothing from it.
                      format: date-time
                      maxLength: 40
                      type: string
                    digest:
                      description: A digest of the pool and the pods. If either is edited, the pool is tried again at once.
                      maxLength: 253
                      type: string
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reservedSince:
                format: date-time
                maxLength: 40
                type: string
                description: When nodes were first reserved for it.
              reservedUntilPlaced:
                type: boolean
                description: True if that reservation does not lapse after an hour, because other work can fill the nodes
                  meanwhile.
              attempt:
                description: The current or last run, from 1. It never goes back.
                type: integer
              retries:
                description: Counted retries spent.
                type: integer
              history:
                description: The last runs that ended badly, oldest first.
                items:
                  description: A run that ended badly.
                  required:
                  - cause
                  - attempt
                  - time
                  - counted
                  type: object
                  properties:
                    cause:
                      description: What kind of thing it was.
                      enum:
                      - Preempted
                      - Drained
                      - WorkerDisconnected
                      - OutOfResources
                      - Rejected
                      - StartFailed
                      - TimedOut
                      - Exited
                      type: string
                      maxLength: 18
                    message:
                      description: What was seen.
                      maxLength: 1024
                      type: string
                    pod:
                      maxLength: 253
                      type: string
                      description: The pod that it happened to.
                    node:
                      maxLength: 253
                      type: string
                      description: That pod's node.
                    requirement:
                      maxLength: 253
                      type: string
                      description: That pod's requirement.
                    outOfMemory:
                      maxLength: 253
                      type: string
                      description: The container that was killed for its memory.
                    exitCode:
                      type: integer
                      description: The exit code, where a container exited by itself.
                    preemptedFor:
                      enum:
                      - Guarantee
                      - FairShare
                      - Priority
                      - Reservation
                      type: string
                      description: Why Usher stopped it, where it made room for other work.
                      maxLength: 11
                    attempt:
                      description: Which run it was.
                      type: integer
                    time:
                      description: When the first failure was seen.
                      format: date-time
                      maxLength: 40
                      type: string
                    counted:
                      description: Whether it counted toward `retry.limit`.
                      type: boolean
                    runId:
                      maxLength: 253
                      type: string
                      description: The `runId` that it ran under.
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              error:
                description: Why it failed; only in phase `Failed`.
                required:
                - code
                - message
                type: object
                properties:
                  code:
                    description: A gRPC status name.
                    enum:
                    - INTERNAL
                    - RESOURCE_EXHAUSTED
                    - FAILED_PRECONDITION
                    - DEADLINE_EXCEEDED
                    - UNKNOWN
                    - CANCELLED
                    type: string
                    maxLength: 19
                  message:
                    description: What was seen.
                    maxLength: 1024
                    type: string
              conditions:
                description: '`Reconciling`, `Stalled`, `Assigned`, `Ready`, `Complete` and `Failed`, as kstatus reads them.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              update:
                description: An edit of a running server that has not taken effect yet.
                type: object
                properties:
                  outcome:
                    enum:
                    - Denylisted
                    - OtherFailure
                    - TooManyAssignments
                    - Assigned
                    - InsufficientQuota
                    - AllAcceleratorsUnavailable
                    - AcceleratorUnavailable
                    type: string
                    description: The result of trying to place the edited server. Absent until the API server has checked
                      its pod.
                    maxLength: 26
                  message:
                    description: The same, for people.
                    maxLength: 1024
                    type: string
                  hadFallback:
                    description: As in the status, for the edited server.
                    type: boolean
                  requirements:
                    description: As in the status, for the edited server. A place named here is held during the move.
                    items:
                      description: The verdict on one requirement. A server has one, named `server`.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: The requirement's name.
                          maxLength: 253
                          type: string
                        requested:
                          description: The first choice, as it was typed.
                          type: object
                          properties:
                            variant:
                              description: The variant, given or inferred.
                              maxLength: 253
                              type: string
                            accelerator:
                              description: The type; empty for any model or for none.
                              maxLength: 253
                              type: string
                            count:
                              type: integer
                              description: Devices per pod; absent where the node decides, as for a TPU.
                            shape:
                              description: The shape.
                              maxLength: 253
                              type: string
                            version:
                              description: The runtime version.
                              maxLength: 253
                              type: string
                        attempted:
                          description: Each candidate that was tried, in order.
                          items:
                            description: One candidate that was tried.
                            required:
                            - accelerator
                            - reason
                            type: object
                            properties:
                              accelerator:
                                description: The model; `any` for any model and `cpu` for none.
                                maxLength: 253
                                type: string
                              reason:
                                description: What became of it.
                                enum:
                                - Assigned
                                - NoNodes
                                - NoSuchAccelerator
                                - IncompatibleArchitecture
                                - DesignatedNodesUnavailable
                                - NodesExcluded
                                - InsufficientResources
                                - PodLimitExceeded
                                - VolumeUnavailable
                                - VolumeInUse
                                - VolumeNotShareable
                                - VolumeLimitExceeded
                                - QuotaExceeded
                                - NotAllowed
                                - SchedulerRefused
                                - SearchLimitReached
                                - Reserved
                                - Provisioning
                                - ProvisioningTimedOut
                                - PodAffinity
                                - PodAntiAffinity
                                - TopologySpread
                                - Preempting
                                - GuaranteedToOthers
                                - BudgetSpent
                                - Maintenance
                                - NodeSetAside
                                - KeptForDevices
                                - TimeLimitTooLong
                                - StrategyNotAllowed
                                type: string
                                maxLength: 26
                              message:
                                description: The same, for people.
                                maxLength: 1024
                                type: string
                          maxItems: 24
                          type: array
                          x-kubernetes-list-type: atomic
                        assigned:
                          description: Its place; only where it fits.
                          required:
                          - accelerator
                          - count
                          type: object
                          properties:
                            accelerator:
                              description: The canonical name of the model, or `cpu`. It is valid as a `type`.
                              maxLength: 253
                              type: string
                            count:
                              description: Devices per pod.
                              type: integer
                            nodes:
                              description: The node of each pod, by index. Empty text stands for a node that a pool has yet
                                to add.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 2048
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: What each pod costs its node, devices included.
                            share:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                minimum: 0
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                              description: The CPU and memory that come with the devices, under `nodeShare`. They are part
                                of `resources`.
                            resource:
                              maxLength: 253
                              minLength: 1
                              type: string
                              description: The resource name under which the pods ask for their devices, except those in `claims`.
                            claims:
                              description: The pods that get their devices through a ResourceClaim that Usher gives them.
                              items:
                                description: How pods ask for their devices on nodes that publish them through Dynamic Resource
                                  Allocation.
                                required:
                                - deviceClass
                                type: object
                                properties:
                                  deviceClass:
                                    description: The DeviceClass.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  selector:
                                    maxLength: 10240
                                    type: string
                                    description: The CEL expression that selects the model.
                                  pods:
                                    description: The indexes of these pods, unless they are all of the requirement's.
                                    items:
                                      type: integer
                                    maxItems: 2048
                                    type: array
                                    x-kubernetes-list-type: atomic
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            ownClaims:
                              description: What the template's own claims are charged. If it asks for no other device, `count`
                                is theirs.
                              type: object
                              properties:
                                count:
                                  description: The accelerators that they take.
                                  type: integer
                                models:
                                  description: Their model. If Usher cannot tell which they will get, they count as each of
                                    these until they are allocated.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: The part of `resources` that is kept for them.
                                quota:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: What they count for under each key of a ResourceQuota.
                            nodeSelector:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 64
                              type: object
                              description: Labels that the provider requires the pods to select.
                            tolerations:
                              description: The keys of the device's own taints, which the pods tolerate.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              maxLength: 512
                              minLength: 1
                              type: string
                              description: The image, where it comes from the catalog.
                            admitted:
                              description: What else a ResourceQuota counts; only in a namespace that has one.
                              type: object
                              properties:
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: Its limits on CPU, memory and ephemeral storage.
                                priorityClassName:
                                  maxLength: 253
                                  type: string
                                  description: Its PriorityClass.
                                terminating:
                                  description: Whether it has `activeDeadlineSeconds`.
                                  type: boolean
                            hidesDevices:
                              type: boolean
                              description: A policy limits the node's devices, so the pod's containers that get none are kept
                                from seeing any.
                        failure:
                          description: What stops it; only where it does not fit.
                          required:
                          - reason
                          type: object
                          properties:
                            reason:
                              description: Why, as one word.
                              enum:
                              - Assigned
                              - NoNodes
                              - NoSuchAccelerator
                              - IncompatibleArchitecture
                              - DesignatedNodesUnavailable
                              - NodesExcluded
                              - InsufficientResources
                              - PodLimitExceeded
                              - VolumeUnavailable
                              - VolumeInUse
                              - VolumeNotShareable
                              - VolumeLimitExceeded
                              - QuotaExceeded
                              - NotAllowed
                              - SchedulerRefused
                              - SearchLimitReached
                              - Reserved
                              - Provisioning
                              - ProvisioningTimedOut
                              - PodAffinity
                              - PodAntiAffinity
                              - TopologySpread
                              - Preempting
                              - GuaranteedToOthers
                              - BudgetSpent
                              - Maintenance
                              - NodeSetAside
                              - KeptForDevices
                              - TimeLimitTooLong
                              - StrategyNotAllowed
                              type: string
                              maxLength: 26
                            message:
                              description: Why, for people.
                              maxLength: 1024
                              type: string
                            unplacedReplicas:
                              type: integer
                              description: How many of its pods found no room.
                            hint:
                              description: What it lacks, as data.
                              type: object
                              properties:
                                closestNode:
                                  maxLength: 253
                                  type: string
                                  description: The node that needs the smallest change.
                                requiredReduction:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    maxLength: 64
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  maxProperties: 64
                                  type: object
                                  description: All that `closestNode` is short of, for one more pod; with `SingleNode`, for
                                    all of them.
                                requiredPodReduction:
                                  type: integer
                                  description: How many pods too many the nearest otherwise fitting node would have.
                                availableArchitectures:
                                  description: Architectures on which the requirement would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableNodes:
                                  description: Nodes outside `designatedNodes` on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                                availableAccelerators:
                                  description: Other models on which it would fit now.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 10
                                  type: array
                                  x-kubernetes-list-type: atomic
                        succeededIndexes:
                          maxLength: 8192
                          type: string
                          description: 'The pods that have succeeded in this attempt, as in a Job: `0-3,7`.'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  podSpecHash:
                    maxLength: 253
                    type: string
                    description: The spec that was decided on.
              stopping:
                description: Why the pods are being stopped.
                required:
                - reason
                - since
                type: object
                properties:
                  reason:
                    description: Why.
                    enum:
                    - Failure
                    - Completed
                    - Suspended
                    - Idle
                    - Restarted
                    - Updated
                    - Withdrawn
                    - Preempted
                    - Cancelled
                    type: string
                    maxLength: 9
                  since:
                    description: Since when.
                    format: date-time
                    maxLength: 40
                    type: string
                  evidence:
                    description: What has been seen so far, one entry for each cause.
                    items:
                      description: Something that was seen to go wrong.
                      required:
                      - cause
                      type: object
                      properties:
                        cause:
                          description: What kind of thing it was.
                          enum:
                          - Preempted
                          - Drained
                          - WorkerDisconnected
                          - OutOfResources
                          - Rejected
                          - StartFailed
                          - TimedOut
                          - Exited
                          type: string
                          maxLength: 18
                        message:
                          description: What was seen.
                          maxLength: 1024
                          type: string
                        pod:
                          maxLength: 253
                          type: string
                          description: The pod that it happened to.
                        node:
                          maxLength: 253
                          type: string
                          description: That pod's node.
                        requirement:
                          maxLength: 253
                          type: string
                          description: That pod's requirement.
                        outOfMemory:
                          maxLength: 253
                          type: string
                          description: The container that was killed for its memory.
                        exitCode:
                          type: integer
                          description: The exit code, where a container exited by itself.
                        preemptedFor:
                          enum:
                          - Guarantee
                          - FairShare
                          - Priority
                          - Reservation
                          type: string
                          description: Why Usher stopped it, where it made room for other work.
                          maxLength: 11
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  maxGraceSeconds:
                    type: integer
                    description: The longest grace period that its pods get, where they make room for other work.
              runId:
                maxLength: 253
                type: string
                description: The `runId` that this run belongs to.
              pendingSince:
                format: date-time
                maxLength: 40
                type: string
                description: When it began to wait for a place.
              placedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When this attempt got its place.
              startedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When all pods of this attempt had started.
              nextAttemptAt:
                format: date-time
                maxLength: 40
                type: string
                description: When the back-off ends.
              finishedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When it succeeded or failed.
              edited:
                type: boolean
                description: True if a finished session's spec is no longer the one that it ran with. A new `runId` runs the
                  new spec.
              finishedSpecHash:
                maxLength: 253
                type: string
                description: A digest of the spec with which a session finished.
              consecutiveFailures:
                type: integer
                description: Failures in a row, counted or not. They set the back-off.
              terms:
                description: The parts of the spec that hold for this attempt.
                type: object
                properties:
                  completesWith:
                    description: As in the spec.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  attemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: As in the spec, or else a policy's default. It can be raised.
                  maxAttemptTimeout:
                    maxLength: 32
                    pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                    description: The maximum that a policy set. It counts from the placement.
                  graceSeconds:
                    type: integer
                    description: 'With a time limit: the longest `terminationGracePeriodSeconds` of its pods.'
                  firstPlacedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: 'For a server that an edit has restarted: the placement from which the maximum counts.'
                  preemptible:
                    type: boolean
                    description: As in the spec.
                  heldSince:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When its room was first held, where other work had to stop for it.
                  backfill:
                    description: Present if it runs on nodes that were reserved for other requests.
                    required:
                    - reservedFor
                    type: object
                    properties:
                      reservedFor:
                        description: The uids of those requests.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      canBeStopped:
                        description: Whether they may stop it. If not, its time limit ends before they can start, and cannot
                          be raised.
                        type: boolean
                      startTimeout:
                        maxLength: 32
                        pattern: ^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                        description: 'If they may not stop it: its `startTimeout` at the placement, which cannot be raised
                          either.'
              podSpecHash:
                maxLength: 253
                type: string
                description: A digest of what the pods were made from.
              defaultsHash:
                maxLength: 253
                type: string
                description: A digest of the `podDefaults` that the pods were planned with.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
        required:
        - spec
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.user
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignmentpolicies.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Cluster
  names:
    kind: AssignmentPolicy
    plural: assignmentpolicies
    singular: assignmentpolicy
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Per
      type: string
      jsonPath: .spec.per
    - name: Max-Assignments
      type: integer
      jsonPath: .spec.maxAssignments
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Warning
      type: string
      jsonPath: .status.warning
    schema:
      openAPIV3Schema:
        description: Who may have how much. Every policy that applies must allow a request.
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: Who may have how much. Every policy that applies must allow a request.
            type: object
            properties:
              appliesTo:
                description: The requests that it binds. Every part that is given must match; with none given, all do.
                type: object
                default: {}
                properties:
                  namespaces:
                    description: Requests in these namespaces.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaceSelector:
                    description: Requests in namespaces with these labels.
                    type: object
                    properties:
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                            message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between them,
                              such as us-east1-b'
                        maxProperties: 64
                        type: object
                        description: Labels that must have these values.
                      matchExpressions:
                        description: Tests that must all hold.
                        items:
                          description: One test of a label.
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator.lowerAscii() in ['in', 'notin']) == (has(self.values) && size(self.values)
                              > 0)
                          properties:
                            key:
                              description: The label.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                                message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone
                                  or nvidia.com/gpu
                            operator:
                              description: '`In`, `NotIn`, `Exists` or `DoesNotExist`.'
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - rule: self.matches(r'^(?i)(In|NotIn|Exists|DoesNotExist)$')
                                message: must be In, NotIn, Exists or DoesNotExist
                            values:
                              description: The values, for `In` and `NotIn`.
                              items:
                                maxLength: 63
                                type: string
                                x-kubernetes-validations:
                                - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                                  message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                    them, such as us-east1-b'
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                  users:
                    description: Requests of these users. Case is ignored.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  exceptUsers:
                    description: Not the requests of these users.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  kinds:
                    description: Any of `ServerAssignment`, `BatchSession` and `WorkloadAssignment`.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)(ServerAssignment|BatchSession|WorkloadAssignment)$')
                        message: must be ServerAssignment, BatchSession or WorkloadAssignment
                    maxItems: 3
                    type: array
                    x-kubernetes-list-type: atomic
              per:
                description: 'Whose usage is added up: each `User`''s, each `Namespace`''s, or all under the `Policy`.'
                maxLength: 63
                type: string
                default: User
                x-kubernetes-validations:
                - rule: self.matches(r'^(?i)(User|Namespace|Policy)$')
                  message: must be User, Namespace or Policy
              withoutUser:
                maxLength: 63
                type: string
                description: 'How `per: User` counts requests without a user. `CountForEveryone`, the default, adds them to
                  each user in their namespace, since they could be anyone''s. `CountSeparately` gives them limits of their
                  own in each namespace.'
                x-kubernetes-validations:
                - rule: self.matches(r'^(?i)(CountForEveryone|CountSeparately)$')
                  message: must be CountForEveryone or CountSeparately
              maxAssignments:
                minimum: 0
                type: integer
                description: How many requests may hold nodes at one time.
              quota:
                additionalProperties:
                  anyOf:
                  - enum:
                    - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                  - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    minimum: 0
                    multipleOf: 1
                  maxLength: 64
                  x-kubernetes-int-or-string: true
                  not:
                    enum:
                    - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                maxProperties: 64
                type: object
                description: 'Limits by `cpu`, `memory`, `accelerators` (all devices), an extended resource, or a type: `A100`
                  covers both sizes, and no slice.'
              guarantee:
                additionalProperties:
                  minimum: 0
                  type: integer
                maxProperties: 64
                type: object
                description: 'The devices that each subject can always get back, by type. The types must not overlap, and
                  must be within `quota`. With `per: User`, it is honoured only for the users in `appliesTo.users`.'
              weight:
                maximum: 1000000
                minimum: 0
                type: number
                description: Each subject's part of the devices that nobody is guaranteed, compared with other accounts. Unset,
                  it is 1.
              budget:
                description: How many device-hours each subject may use.
                required:
                - period
                - hours
                type: object
                properties:
                  period:
                    description: The hours are added up over this much time, counting back from now.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  hours:
                    additionalProperties:
                      minimum: 0
                      type: number
                    description: Device-hours by type, or by `accelerators` for all devices.
                    maxProperties: 64
                    minProperties: 1
                    type: object
              unpreemptibleQuota:
                additionalProperties:
                  minimum: 0
                  type: integer
                maxProperties: 64
                type: object
                description: Limits on the devices of work that cannot be stopped, by type, or by `accelerators` for all devices.
              allowedAccelerators:
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 256
                type: array
                description: 'The types that may be used. Absent: all. Empty: CPU only.'
                x-kubernetes-list-type: atomic
              allowedUncounted:
                description: 'Ways of getting devices that Usher cannot count, and that this policy allows although it limits
                  devices: `ResourceClaims`, and `HostAccess`, such as a privileged container.'
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^(?i)(ResourceClaims|HostAccess)$')
                    message: must be ResourceClaims or HostAccess
                maxItems: 2
                type: array
                x-kubernetes-list-type: atomic
              maxPriority:
                maximum: 100
                minimum: 0
                type: integer
                description: A higher priority is treated as this.
              denylist:
                description: Who gets nothing.
                type: object
                properties:
                  users:
                    description: Denied users. Case is ignored.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaces:
                    description: Denied namespaces.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
              requireUser:
                description: Whether a request without `spec.user` is denied.
                type: boolean
                default: false
              attemptTimeout:
                description: The default and the maximum of `attemptTimeout`. Of several policies, the shortest of each counts.
                type: object
                x-kubernetes-validations:
                - fieldPath: .default
                  message: must not be longer than max, and 0s is no limit
                  rule: '!has(self.default) || !has(self.max) || duration(self.max) == duration(''0s'') || (duration(self.default)
                    > duration(''0s'') && duration(self.default) <= duration(self.max))'
                properties:
                  default:
                    maxLength: 32
                    type: string
                    description: The limit of a request that sets none. Unset, it is `max`.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  max:
                    maxLength: 32
                    type: string
                    description: A request that asks for more, or for no limit, waits. `0s` is no maximum.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              idleTimeout:
                description: The default and the maximum of a server's `idleTimeout`. Of several policies, the shortest of
                  each counts.
                type: object
                x-kubernetes-validations:
                - fieldPath: .default
                  message: must not be longer than max, and 0s is no limit
                  rule: '!has(self.default) || !has(self.max) || duration(self.max) == duration(''0s'') || (duration(self.default)
                    > duration(''0s'') && duration(self.default) <= duration(self.max))'
                properties:
                  default:
                    maxLength: 32
                    type: string
                    description: The limit of a request that sets none. Unset, it is `max`.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  max:
                    maxLength: 32
                    type: string
                    description: A request that asks for more, or for no limit, waits. `0s` is no maximum.
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              allowedStrategies:
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^(?i)(Pack|Spread)$')
                    message: must be Pack or Spread
                maxItems: 2
                minItems: 1
                type: array
                description: The values of `strategy` that may be used. Without `Spread`, a template may not spread its pods
                  either.
                x-kubernetes-list-type: atomic
              podDefaults:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: A pod template that lies under each request's own, whose values win. A container without a name
                  stands for the request's main container.
              hold:
                description: Keeps the requests suspended until it is removed. Those that run are stopped.
                required:
                - reason
                type: object
                properties:
                  reason:
                    description: Why, for the owners to read.
                    maxLength: 512
                    minLength: 1
                    type: string
                  names:
                    description: Only the requests with these names. With neither this nor `arrays`, all that the policy applies
                      to.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  arrays:
                    description: Only the sessions of the SessionArrays with these names.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
            default: {}
          status:
            description: What is held under a policy.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              warning:
                maxLength: 1024
                type: string
                description: All that is wrong with the policy, or probably a mistake.
              usage:
                description: The subjects that hold the most.
                items:
                  description: What one subject holds.
                  required:
                  - subject
                  - assignments
                  type: object
                  properties:
                    subject:
                      description: '`user NAME`, `namespace NAME` or `everyone`.'
                      maxLength: 512
                      type: string
                    assignments:
                      description: Its requests that hold nodes.
                      type: integer
                    used:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                        x-kubernetes-int-or-string: true
                      maxProperties: 64
                      type: object
                      description: Its `cpu`, `memory` and `accelerators`, and its use of each other quota key.
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - subject
                x-kubernetes-list-type: map
              conditions:
                description: '`Ready`, which is false if the policy cannot be read or its guarantee is wrong, and two warnings:
                  `UnknownAccelerator`, for a likely typo, and `Overcommitted`, for guarantees that exceed the cluster.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignmentcatalogs.usher.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Cluster
  names:
    kind: AssignmentCatalog
    plural: assignmentcatalogs
    singular: assignmentcatalog
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Shapes, runtime versions, extra accelerators and pools. Entries add to the built-in ones or replace them.
        type: object
        properties:
          apiVersion:
            type: string
            description: Always `usher.dev/v1alpha1`.
          kind:
            type: string
            description: The kind.
          metadata:
            type: object
          spec:
            description: Shapes, runtime versions, extra accelerators and pools. Entries add to the built-in ones or replace
              them.
            type: object
            properties:
              shapes:
                additionalProperties:
                  description: A named size.
                  type: object
                  properties:
                    cpu:
                      anyOf:
                      - enum:
                        - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                      - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                        minimum: 0
                        multipleOf: 1
                      maxLength: 64
                      x-kubernetes-int-or-string: true
                      description: The CPU request and limit.
                      not:
                        enum:
                        - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                    memory:
                      anyOf:
                      - enum:
                        - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                      - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                        minimum: 0
                        multipleOf: 1
                      maxLength: 64
                      x-kubernetes-int-or-string: true
                      description: The memory request and limit.
                      not:
                        enum:
                        - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                maxProperties: 128
                type: object
                description: 'Sizes by name. Built in: `Standard` (2 CPUs, 8Gi) and `HighMem` (8 CPUs, 52Gi).'
              defaultVersion:
                maxLength: 63
                minLength: 1
                type: string
                description: The runtime version of requests that name none.
              versions:
                additionalProperties:
                  additionalProperties:
                    maxLength: 512
                    minLength: 1
                    type: string
                  maxProperties: 16
                  type: object
                maxProperties: 128
                type: object
                description: Images by runtime version, then by variant (`CPU`, `GPU`, `TPU`, `NPU`) or, outranking that,
                  by vendor.
              minComputeCapability:
                additionalProperties:
                  maximum: 100
                  minimum: 0
                  type: number
                maxProperties: 128
                type: object
                description: By runtime version, the least compute capability that its NVIDIA image runs on, such as `7.5`.
                  A choice that names no model skips older GPUs. The built-in image has 7.5.
              fallbackOrder:
                description: The order in which `any` tries models. Those not listed come last.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              reserveAfter:
                description: How long the first request for a model waits before nodes are held for it.
                maxLength: 32
                type: string
                default: 10m
                x-kubernetes-validations:
                - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                  message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              accelerators:
                description: Names for the devices of nodes that their labels do not identify. The first entry that matches
                  wins.
                items:
                  description: Names the devices of nodes that their labels do not identify. It outranks the labels.
                  required:
                  - name
                  - nodeSelector
                  type: object
                  properties:
                    name:
                      description: The model, as a request's `type` would give it.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeSelector:
                      additionalProperties:
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                          message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between them,
                            such as us-east1-b'
                      description: The labels of the nodes that have it.
                      maxProperties: 64
                      minProperties: 1
                      type: object
                    resource:
                      maxLength: 317
                      type: string
                      description: The resource that the nodes advertise. Unset, the vendor's usual one.
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                        message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone
                          or nvidia.com/gpu
                    memory:
                      anyOf:
                      - enum:
                        - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                      - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                        minimum: 0
                        multipleOf: 1
                      maxLength: 64
                      x-kubernetes-int-or-string: true
                      description: Memory per device.
                      not:
                        enum:
                        - it must be a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              drivers:
                description: DRA drivers, beside the built-in ones of NVIDIA, AMD, Intel and Google.
                items:
                  description: A DRA driver whose devices are accelerators. For a built-in driver, it changes only the fields
                    that are set.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The driver, as in its ResourceSlices' `spec.driver`.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                    deviceClass:
                      maxLength: 253
                      type: string
                      description: The DeviceClass that claims ask for. Unset, the driver's name.
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd
                    modelAttribute:
                      maxLength: 96
                      type: string
                      description: The attribute that names a device's model.
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z_][A-Za-z0-9_]*$')
                        message: must be a name as a ResourceSlice has it, such as productName or example.com/model
                    model:
                      maxLength: 63
                      minLength: 1
                      type: string
                      description: The model of all of its devices, as a request's `type` would give it. It outranks `modelAttribute`.
                    memoryCapacity:
                      maxLength: 96
                      type: string
                      description: The capacity that gives a device's memory. Unset, `memory`.
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z_][A-Za-z0-9_]*$')
                        message: must be a name as a ResourceSlice has it, such as productName or example.com/model
                    attributes:
                      additionalProperties:
                        maxLength: 64
                        type: string
                      maxProperties: 8
                      type: object
                      description: 'Only devices with these values count, such as `type: npu`. Put a number or a boolean in
                        quotes.'
                    resource:
                      maxLength: 253
                      type: string
                      description: 'The name under which requests and quotas know the devices: that of the vendor''s device
                        plugin, if there is one. Unset, `<name>/device`.'
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9.-]+/[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                        message: must be a name with a domain, such as example.com/npu
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pools:
                description: Node pools that an autoscaler can grow, in order of preference.
                items:
                  description: 'A node pool that an autoscaler can grow: what a new node would look like.'
                  required:
                  - name
                  - labels
                  - allocatable
                  - maxNodes
                  type: object
                  properties:
                    name:
                      description: The pool's name.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be lower-case letters and digits, with '-' only between them, such as gpu-worker
                    labels:
                      additionalProperties:
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                          message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between them,
                            such as us-east1-b'
                      description: Labels of every node of the pool. They identify its accelerator, and its nodes among all
                        others.
                      maxProperties: 64
                      minProperties: 1
                      type: object
                    taints:
                      description: Taints of every node of the pool.
                      items:
                        description: A taint of a pool's nodes.
                        required:
                        - key
                        - effect
                        type: object
                        properties:
                          key:
                            description: The key.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                              message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone
                                or nvidia.com/gpu
                          value:
                            description: The value.
                            maxLength: 63
                            type: string
                            default: ''
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                              message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                them, such as us-east1-b'
                          effect:
                            description: '`NoSchedule`, `PreferNoSchedule` or `NoExecute`.'
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^(?i)(NoSchedule|PreferNoSchedule|NoExecute)$')
                              message: must be NoSchedule, PreferNoSchedule or NoExecute
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    startupTaints:
                      description: Taints that a new node has only until it is set up, matched by key. The well-known ones
                        need not be listed.
                      items:
                        description: A taint of a pool's nodes.
                        required:
                        - key
                        - effect
                        type: object
                        properties:
                          key:
                            description: The key.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                              message: must be a name with an optional prefix, and no value, such as topology.kubernetes.io/zone
                                or nvidia.com/gpu
                          value:
                            description: The value.
                            maxLength: 63
                            type: string
                            default: ''
                            x-kubernetes-validations:
                            - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                              message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between
                                them, such as us-east1-b'
                          effect:
                            description: '`NoSchedule`, `PreferNoSchedule` or `NoExecute`.'
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - rule: self.matches(r'^(?i)(NoSchedule|PreferNoSchedule|NoExecute)$')
                              message: must be NoSchedule, PreferNoSchedule or NoExecute
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    allocatable:
                      additionalProperties:
                        anyOf:
                        - enum:
                          - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                        - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          minimum: 0
                          multipleOf: 1
                        maxLength: 64
                        x-kubernetes-int-or-string: true
                        not:
                          enum:
                          - it must be a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes
                      description: What a new node has free, after its DaemonSets. `pods` is 110 if unset.
                      maxProperties: 64
                      type: object
                    dra:
                      type: boolean
                      description: A DRA driver publishes the accelerators. `allocatable` still counts them as a device plugin
                        would.
                    maxNodes:
                      description: The most nodes that the pool may have.
                      maximum: 15000
                      minimum: 0
                      type: integer
                    timeout:
                      description: How long to wait for new nodes before the pool counts as out of stock.
                      maxLength: 32
                      type: string
                      default: 10m
                      x-kubernetes-validations:
                      - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                        message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sharing:
                description: When running work may be stopped for other work. Unset, it never is.
                type: object
                properties:
                  preemption:
                    description: '`Reclaim` stops work to honour a guarantee, or for a higher priority in the same account.
                      `FairShare` also stops borrowed work for an account that has less than its share.'
                    maxLength: 63
                    type: string
                    default: Never
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(?i)(Never|Reclaim|FairShare)$')
                      message: must be Never, Reclaim or FairShare
                  minimumRuntime:
                    description: An attempt that is younger than this is stopped only to honour a guarantee.
                    maxLength: 32
                    type: string
                    default: 10m
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  maxGracePeriod:
                    description: The longest `terminationGracePeriodSeconds` that the pods of stopped work get.
                    maxLength: 32
                    type: string
                    default: 5m
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
                  usageHalfLife:
                    description: After this long, past use counts half as much in the order of the queue.
                    maxLength: 32
                    type: string
                    default: 168h
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              maintenance:
                description: Planned downtimes.
                items:
                  description: A time during which nothing starts on some nodes. Work that is running then is left alone.
                  required:
                  - name
                  - start
                  - end
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .end
                    message: must be after start
                    rule: self.end > self.start
                  - fieldPath: .start
                    message: must be after 1969
                    rule: self.start >= timestamp('1970-01-01T00:00:00Z')
                  - fieldPath: .end
                    message: is too far off
                    rule: self.end <= timestamp('9999-12-31T23:59:59Z')
                  properties:
                    name:
                      description: The window's name, which waiting requests show.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeSelector:
                      additionalProperties:
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$')
                          message: 'must be a label value: letters and digits, with ''-'', ''_'' or ''.'' only between them,
                            such as us-east1-b'
                      maxProperties: 64
                      type: object
                      description: The labels of its nodes, those that a pool has yet to add included. Unset, every node.
                    start:
                      description: When it begins, such as `2027-01-09T08:00:00Z`. Before that, only work whose time limit
                        ends in time starts.
                      format: date-time
                      maxLength: 40
                      type: string
                    end:
                      description: When the nodes are open again.
                      format: date-time
                      maxLength: 40
                      type: string
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              badNodes:
                description: How nodes on which work keeps failing are set aside. Unset, the defaults hold.
                type: object
                properties:
                  maxPercent:
                    description: The most nodes of each model that are set aside at once. One always may be, and one always
                      stays. With 0, none is, and no exit is blamed on a node.
                    maximum: 100
                    minimum: 0
                    type: integer
                    default: 25
                  retryAfter:
                    description: How long a node is set aside at first. This doubles each time that it fails again, up to
                      24 hours.
                    maxLength: 32
                    type: string
                    default: 1h
                    x-kubernetes-validations:
                    - rule: self.matches(r'^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$')
                      message: must be a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h
              keepForFreeDevices:
                description: Keeps CPU and memory for free devices, so that other pods cannot strand them. Unset, nothing
                  is kept.
                type: object
                properties:
                  cpuPercent:
                    description: With 50, a node with 64 CPUs and 8 GPUs keeps 4 CPUs for each free GPU.
                    maximum: 100
                    minimum: 0
                    type: integer
                    default: 100
                  memoryPercent:
                    description: The same for memory.
                    maximum: 100
                    minimum: 0
                    type: integer
                    default: 100
            default: {}
          status:
            description: What Usher made of the catalog.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              pools:
                description: The state of each pool.
                items:
                  description: The state of one pool.
                  required:
                  - name
                  type: object
                  properties:
                    name:
                      description: The pool's name.
                      maxLength: 253
                      type: string
                    accelerator:
                      description: The model that its labels identify, or `cpu`.
                      maxLength: 253
                      type: string
                    nodes:
                      description: The nodes that it has.
                      type: integer
                    outOfStockUntil:
                      format: date-time
                      maxLength: 40
                      type: string
                      description: Until when requests skip it, after one waited for it in vain.
                    message:
                      maxLength: 1024
                      type: string
                      description: What is wrong with it, if anything.
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: '`Ready`, which is false if the catalog cannot be read, and `LikelyMistake`, a warning of a wrong
                  unit or of a maintenance window that covers no node.'
                items:
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 63
                      minLength: 1
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                      maxLength: 7
                    reason:
                      description: Why, as one word.
                      maxLength: 63
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it speaks of.
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
        x-kubernetes-validations:
        - rule: self.metadata.name == 'default'
          message: 'metadata.name must be ''default'': a cluster has one catalog'
{{- end }}
