# Written by `make generate` from operator/usher/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sessionarrays.usher.dev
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
