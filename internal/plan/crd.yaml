---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: renderplans.renderplan.dev
spec:
  group: renderplan.dev
  names:
    kind: RenderPlan
    listKind: RenderPlanList
    plural: renderplans
    shortNames:
    - rp
    singular: renderplan
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.output.objects
      name: Objects
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.sourceRevision
      name: Source
      priority: 1
      type: string
    - jsonPath: .status.output.commit
      name: Commit
      priority: 1
      type: string
    - jsonPath: .spec.suspend
      name: Suspended
      priority: 1
      type: boolean
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              build:
                default: {}
                properties:
                  helm:
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      keepHooks:
                        type: boolean
                      kubeVersion:
                        type: string
                      setNamespace:
                        type: boolean
                    type: object
                  loadRestrictor:
                    default: RootOnly
                    enum:
                    - RootOnly
                    - None
                    type: string
                  remotes:
                    items:
                      properties:
                        mirror:
                          type: string
                        prefix:
                          minLength: 1
                          type: string
                        secretRef:
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - prefix
                      type: object
                    type: array
                type: object
              changeFilters:
                items:
                  properties:
                    exclude:
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    include:
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    select:
                      properties:
                        annotationSelector:
                          type: string
                        appliedBy:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  type: object
                type: array
              checks:
                default: {}
                properties:
                  allowSecrets:
                    items:
                      properties:
                        annotationSelector:
                          type: string
                        appliedBy:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  deletions:
                    default: Hold
                    enum:
                    - Hold
                    - Allow
                    type: string
                  ignore:
                    items:
                      properties:
                        code:
                          minLength: 1
                          type: string
                        select:
                          properties:
                            annotationSelector:
                              type: string
                            appliedBy:
                              type: string
                            group:
                              type: string
                            kind:
                              type: string
                            labelSelector:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            version:
                              type: string
                          type: object
                      required:
                      - code
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  maxDeletePercent:
                    default: 50
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  protect:
                    items:
                      properties:
                        annotationSelector:
                          type: string
                        appliedBy:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  schemas:
                    default: Warn
                    enum:
                    - Warn
                    - Deny
                    - Skip
                    type: string
                  secrets:
                    default: Deny
                    enum:
                    - Deny
                    - Omit
                    - Allow
                    type: string
                type: object
              deletionPolicy:
                default: Orphan
                enum:
                - Orphan
                - Delete
                type: string
              fieldFilters:
                items:
                  properties:
                    exclude:
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    include:
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    select:
                      properties:
                        annotationSelector:
                          type: string
                        appliedBy:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  type: object
                type: array
              interval:
                default: 1m
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 1m
                  rule: duration(self) > duration('0s')
              onTargetError:
                enum:
                - Fail
                - KeepPublished
                type: string
              output:
                properties:
                  git:
                    properties:
                      adopt:
                        type: boolean
                      branch:
                        maxLength: 250
                        minLength: 1
                        type: string
                      commit:
                        default: {}
                        properties:
                          author:
                            default: {}
                            properties:
                              email:
                                default: renderplan@example.com
                                pattern: ^[^<>\x00-\x20]+$
                                type: string
                              name:
                                default: renderplan
                                pattern: ^[^<>\x00-\x1f]+$
                                type: string
                            type: object
                          messageTemplate:
                            type: string
                          signingKey:
                            properties:
                              secretRef:
                                properties:
                                  name:
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              type:
                                default: gpg
                                enum:
                                - ssh
                                - gpg
                                type: string
                            required:
                            - secretRef
                            type: object
                        type: object
                      path:
                        default: .
                        type: string
                      promoter:
                        properties:
                          activePath:
                            type: string
                        type: object
                      pullRequest:
                        properties:
                          apiURL:
                            type: string
                          draft:
                            type: boolean
                          labels:
                            items:
                              type: string
                            type: array
                          provider:
                            enum:
                            - gitea
                            - github
                            - gitlab
                            type: string
                          reviewers:
                            items:
                              type: string
                            type: array
                          secretRef:
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - provider
                        type: object
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        maxLength: 2048
                        type: string
                    required:
                    - branch
                    type: object
                    x-kubernetes-validations:
                    - message: set pullRequest or promoter, not both
                      rule: '!(has(self.pullRequest) && has(self.promoter))'
                  keepIntegerKeys:
                    type: boolean
                  layout:
                    default: FilePerObject
                    enum:
                    - FilePerObject
                    - SingleFile
                    type: string
                  oci:
                    properties:
                      insecure:
                        type: boolean
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      tags:
                        default:
                        - latest
                        items:
                          type: string
                        minItems: 1
                        type: array
                      url:
                        pattern: ^oci://.+
                        type: string
                    required:
                    - url
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set git, oci or both
                  rule: has(self.git) || has(self.oci)
                - message: oci would bypass the review of pullRequest or promoter
                  rule: '!has(self.oci) || !has(self.git) || !(has(self.git.pullRequest)
                    || has(self.git.promoter))'
              replacements:
                items:
                  properties:
                    source:
                      properties:
                        annotationSelector:
                          type: string
                        appliedBy:
                          type: string
                        fieldPath:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        options:
                          properties:
                            create:
                              type: boolean
                            delimiter:
                              type: string
                            encoding:
                              type: string
                            index:
                              type: integer
                            optional:
                              type: boolean
                            regex:
                              type: string
                          type: object
                        version:
                          type: string
                      type: object
                    sourceValue:
                      type: string
                    targets:
                      items:
                        properties:
                          fieldPaths:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          options:
                            properties:
                              create:
                                type: boolean
                              delimiter:
                                type: string
                              encoding:
                                type: string
                              index:
                                type: integer
                              optional:
                                type: boolean
                              regex:
                                type: string
                            type: object
                          reject:
                            items:
                              properties:
                                annotationSelector:
                                  type: string
                                appliedBy:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                        required:
                        - select
                        type: object
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    value:
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - targets
                  type: object
                type: array
              review:
                properties:
                  ignore:
                    items:
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              setters:
                items:
                  properties:
                    name:
                      minLength: 1
                      type: string
                    value:
                      type: string
                    valueFrom:
                      properties:
                        configMapKeyRef:
                          properties:
                            key:
                              minLength: 1
                              type: string
                            name:
                              minLength: 1
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - configMapKeyRef
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of value and valueFrom
                    rule: has(self.value) != has(self.valueFrom)
                maxItems: 500
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              source:
                properties:
                  aliases:
                    items:
                      type: string
                    type: array
                  pullRequests:
                    properties:
                      alwaysSetStatus:
                        type: boolean
                      apiURL:
                        type: string
                      forks:
                        type: boolean
                      provider:
                        enum:
                        - gitea
                        - github
                        - gitlab
                        type: string
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      statusName:
                        maxLength: 200
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._/-]*$
                        type: string
                    required:
                    - provider
                    type: object
                  ref:
                    properties:
                      branch:
                        type: string
                      commit:
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      semver:
                        type: string
                      tag:
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of branch, tag, semver and commit
                      rule: (has(self.branch)?1:0) + (has(self.tag)?1:0) + (has(self.semver)?1:0)
                        + (has(self.commit)?1:0) <= 1
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    maxLength: 2048
                    minLength: 1
                    type: string
                  verify:
                    properties:
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                  webhook:
                    properties:
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: pullRequests needs a source that follows a branch
                  rule: '!has(self.pullRequests) || !has(self.ref) || !(has(self.ref.tag)
                    || has(self.ref.semver) || has(self.ref.commit))'
              suspend:
                type: boolean
              targets:
                items:
                  properties:
                    argocd:
                      properties:
                        clusters:
                          items:
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              inCluster:
                                type: boolean
                              kubeVersion:
                                type: string
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                minLength: 1
                                type: string
                              project:
                                type: string
                              server:
                                minLength: 1
                                type: string
                            required:
                            - name
                            - server
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        directory:
                          properties:
                            exclude:
                              type: string
                            include:
                              type: string
                            recurse:
                              type: boolean
                          type: object
                        namespace:
                          type: string
                        repoint:
                          properties:
                            repoURL:
                              type: string
                          type: object
                        samples:
                          items:
                            properties:
                              applicationSet:
                                type: string
                              generator:
                                enum:
                                - pullRequest
                                - scmProvider
                                - plugin
                                - clusterDecisionResource
                                type: string
                              parameters:
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            required:
                            - generator
                            - parameters
                            type: object
                          type: array
                        skip:
                          items:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                          type: array
                        version:
                          pattern: ^v?[0-9]+\.[0-9]+([.+-].*)?$
                          type: string
                      type: object
                    changeFilters:
                      items:
                        properties:
                          exclude:
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          include:
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                        type: object
                      type: array
                    exclude:
                      items:
                        type: string
                      type: array
                    fieldFilters:
                      items:
                        properties:
                          exclude:
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          include:
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                        type: object
                      type: array
                    flux:
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        inputs:
                          items:
                            properties:
                              name:
                                minLength: 1
                                type: string
                              namespace:
                                type: string
                              values:
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            required:
                            - name
                            - values
                            type: object
                          type: array
                        kubeVersion:
                          type: string
                        ownSources:
                          items:
                            properties:
                              kind:
                                enum:
                                - GitRepository
                                - OCIRepository
                                type: string
                              name:
                                minLength: 1
                                type: string
                              namespace:
                                type: string
                              path:
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          type: array
                        repoint:
                          properties:
                            sourceRef:
                              properties:
                                kind:
                                  enum:
                                  - GitRepository
                                  - OCIRepository
                                  type: string
                                name:
                                  minLength: 1
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                          required:
                          - sourceRef
                          type: object
                        skip:
                          items:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                          type: array
                        variables:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    helm:
                      properties:
                        chart:
                          properties:
                            name:
                              minLength: 1
                              type: string
                            repo:
                              pattern: ^(https?|oci)://.+
                              type: string
                            version:
                              type: string
                          required:
                          - name
                          - repo
                          type: object
                        includeCRDs:
                          type: boolean
                        keepHooks:
                          type: boolean
                        namespace:
                          type: string
                        releaseName:
                          type: string
                        setNamespace:
                          type: boolean
                        skipCRDs:
                          type: boolean
                        skipHooks:
                          type: boolean
                        skipTests:
                          type: boolean
                        values:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFiles:
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: set includeCRDs or skipCRDs, not both
                        rule: '!(has(self.includeCRDs) && self.includeCRDs && has(self.skipCRDs)
                          && self.skipCRDs)'
                      - message: setNamespace needs a namespace
                        rule: '!(has(self.setNamespace) && self.setNamespace) || has(self.__namespace__)'
                    into:
                      type: string
                    path:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    plain:
                      type: boolean
                    replacements:
                      items:
                        properties:
                          source:
                            properties:
                              annotationSelector:
                                type: string
                              appliedBy:
                                type: string
                              fieldPath:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              options:
                                properties:
                                  create:
                                    type: boolean
                                  delimiter:
                                    type: string
                                  encoding:
                                    type: string
                                  index:
                                    type: integer
                                  optional:
                                    type: boolean
                                  regex:
                                    type: string
                                type: object
                              version:
                                type: string
                            type: object
                          sourceValue:
                            type: string
                          targets:
                            items:
                              properties:
                                fieldPaths:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                options:
                                  properties:
                                    create:
                                      type: boolean
                                    delimiter:
                                      type: string
                                    encoding:
                                      type: string
                                    index:
                                      type: integer
                                    optional:
                                      type: boolean
                                    regex:
                                      type: string
                                  type: object
                                reject:
                                  items:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      appliedBy:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                select:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    appliedBy:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              required:
                              - select
                              type: object
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          value:
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - targets
                        type: object
                      type: array
                    setters:
                      items:
                        properties:
                          name:
                            minLength: 1
                            type: string
                          value:
                            type: string
                          valueFrom:
                            properties:
                              configMapKeyRef:
                                properties:
                                  key:
                                    minLength: 1
                                    type: string
                                  name:
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - configMapKeyRef
                            type: object
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of value and valueFrom
                          rule: has(self.value) != has(self.valueFrom)
                      maxItems: 500
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  type: object
                  x-kubernetes-validations:
                  - message: a target is plain or helm, not both
                    rule: '!(has(self.plain) && self.plain && has(self.helm))'
                  - message: set only one of plain, helm, flux and argocd, or helm
                      with argocd
                    rule: (has(self.flux)?1:0) + (has(self.argocd)?1:0) + (has(self.helm)
                      && !has(self.argocd) || has(self.plain) && self.plain ? 1:0)
                      <= 1
                  - message: set exactly one of path and helm.chart
                    rule: has(self.path) != (has(self.helm) && has(self.helm.chart))
                maxItems: 2000
                minItems: 1
                type: array
              timeout:
                default: 10m
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 10m
                  rule: duration(self) > duration('0s')
            required:
            - source
            - targets
            type: object
            x-kubernetes-validations:
            - message: deletionPolicy Delete would bypass the review of pullRequest
                or promoter
              rule: '!has(self.deletionPolicy) || self.deletionPolicy != ''Delete''
                || !has(self.output) || !has(self.output.git) || !(has(self.output.git.pullRequest)
                || has(self.output.git.promoter))'
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastHandledForceAt:
                type: string
              lastHandledReconcileAt:
                type: string
              moves:
                items:
                  properties:
                    cluster:
                      type: string
                    root:
                      type: string
                    toOutput:
                      type: string
                    toSource:
                      type: string
                  required:
                  - cluster
                  - root
                  - toOutput
                  - toSource
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              output:
                properties:
                  commit:
                    type: string
                  heldChanges:
                    type: integer
                  location:
                    type: string
                  objects:
                    type: integer
                  ociDigest:
                    type: string
                  pullRequest:
                    type: string
                  unfollowed:
                    type: integer
                type: object
              previousLocations:
                items:
                  type: string
                type: array
              sourceRevision:
                type: string
              warnings:
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
