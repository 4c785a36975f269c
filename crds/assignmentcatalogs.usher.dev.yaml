# Written by `make generate` from operator/usher/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignmentcatalogs.usher.dev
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
