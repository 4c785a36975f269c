# Written by `make generate` from operator/usher/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignmentpolicies.usher.dev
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
