# Written by `make generate` from operator/usher/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchsessions.usher.dev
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
