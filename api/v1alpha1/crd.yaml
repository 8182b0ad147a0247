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
        description: |-
          RenderPlan renders the kustomizations and charts of a Git repository, and what Flux
          or Argo CD applies from it. It says what pull requests would do to the clusters, and
          publishes the plain manifests to a branch, a pull request or an OCI registry.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: RenderPlanSpec says what to render and where to publish it.
            properties:
              build:
                default: {}
                description: Build sets what builds may read.
                properties:
                  helm:
                    description: Helm has the settings that the plan's charts share.
                    properties:
                      apiVersions:
                        description: APIVersions are available beyond the built-in
                          ones.
                        items:
                          type: string
                        type: array
                      keepHooks:
                        description: KeepHooks keeps the hooks that Helm runs only
                          at a deletion, a rollback or a test.
                        type: boolean
                      kubeVersion:
                        description: KubeVersion is the Kubernetes version, such as
                          "1.34.0". The default is that of the built-in Helm.
                        type: string
                      setNamespace:
                        description: SetNamespace writes each release's namespace
                          into the objects that need one and have none.
                        type: boolean
                    type: object
                  loadRestrictor:
                    default: RootOnly
                    description: |-
                      LoadRestrictor is RootOnly to keep a kustomization's files under its own
                      directory, or None to allow any file of the repository.
                    enum:
                    - RootOnly
                    - None
                    type: string
                  remotes:
                    description: Remotes lists where remote bases, files and charts
                      may be fetched from. The default is nowhere.
                    items:
                      description: Remote permits fetches under a URL prefix.
                      properties:
                        mirror:
                          description: |-
                            Mirror is a URL to fetch from in place of the prefix, which then gets no request.
                            It needs no prefix of its own, and cannot have a mirror itself.
                          type: string
                        prefix:
                          description: |-
                            Prefix is matched on whole host and path segments. It has no credentials, query, wildcard or `//dir`.
                            The case of the host, a default port, a user name and `.git` make no difference.
                          minLength: 1
                          type: string
                        secretRef:
                          description: SecretRef names credentials, which are sent
                            only to URLs under the prefix, or under the mirror if
                            there is one.
                          properties:
                            name:
                              description: Name is the Secret's name.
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
                description: |-
                  ChangeFilters choose which fields of an already published object may
                  change. The others keep their published value.
                items:
                  description: |-
                    FieldFilter names fields of the selected objects, with exactly one of exclude
                    and include. Under fieldFilters it chooses which fields are written. Under
                    changeFilters it chooses which fields of a published object may change.
                    It never affects apiVersion, kind, metadata.name or metadata.namespace.
                  properties:
                    exclude:
                      description: |-
                        Exclude lists field paths, such as "spec.replicas". A field filter removes
                        these fields. A change filter keeps them as they are published.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    include:
                      description: |-
                        Include lists field paths, such as "spec.template.spec.containers.*.image".
                        A field filter removes all other fields. A change filter keeps all other
                        fields as they are published.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    select:
                      description: Select chooses the objects. The default is every
                        object.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector has the syntax of a label
                            selector, and tests annotations.
                          type: string
                        appliedBy:
                          description: |-
                            AppliedBy is an anchored RE2 expression for the followed object that applies
                            this one directly, such as an Application or a Kustomization. It matches
                            that object's name, or its NAMESPACE/NAME.
                          type: string
                        group:
                          description: Group is an anchored RE2 expression for the
                            API group. The core group is "^$".
                          type: string
                        kind:
                          description: |-
                            Kind is an anchored RE2 expression for the kind, such as
                            "Deployment|StatefulSet". It matches in any letter case.
                          type: string
                        labelSelector:
                          description: LabelSelector is a Kubernetes label selector,
                            such as "tier in (web,api),!canary".
                          type: string
                        name:
                          description: |-
                            Name is an anchored RE2 expression for the name. It also matches what the
                            object was called before kustomize added a prefix, a suffix or a hash.
                          type: string
                        namespace:
                          description: |-
                            Namespace is an anchored RE2 expression for the namespace. It also matches
                            the namespace that the object had before kustomize changed it, and the one
                            that its Application or HelmRelease puts it into if it names none.
                          type: string
                        version:
                          description: Version is an anchored RE2 expression for the
                            API version, without the group.
                          type: string
                      type: object
                  type: object
                type: array
              checks:
                default: {}
                description: Checks are the gates that a render passes before it is
                  published.
                properties:
                  allowSecrets:
                    description: |-
                      AllowSecrets selects Secrets that are published unencrypted, whatever
                      secrets says. A Secret is allowed if it matches all the fields of one item, and no item may be empty.
                    items:
                      description: |-
                        Selector chooses objects. All the fields that are set must match, so an
                        empty selector matches every object.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector has the syntax of a label
                            selector, and tests annotations.
                          type: string
                        appliedBy:
                          description: |-
                            AppliedBy is an anchored RE2 expression for the followed object that applies
                            this one directly, such as an Application or a Kustomization. It matches
                            that object's name, or its NAMESPACE/NAME.
                          type: string
                        group:
                          description: Group is an anchored RE2 expression for the
                            API group. The core group is "^$".
                          type: string
                        kind:
                          description: |-
                            Kind is an anchored RE2 expression for the kind, such as
                            "Deployment|StatefulSet". It matches in any letter case.
                          type: string
                        labelSelector:
                          description: LabelSelector is a Kubernetes label selector,
                            such as "tier in (web,api),!canary".
                          type: string
                        name:
                          description: |-
                            Name is an anchored RE2 expression for the name. It also matches what the
                            object was called before kustomize added a prefix, a suffix or a hash.
                          type: string
                        namespace:
                          description: |-
                            Namespace is an anchored RE2 expression for the namespace. It also matches
                            the namespace that the object had before kustomize changed it, and the one
                            that its Application or HelmRelease puts it into if it names none.
                          type: string
                        version:
                          description: Version is an anchored RE2 expression for the
                            API version, without the group.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  deletions:
                    default: Hold
                    description: Deletions is Hold to make dangerous removals wait
                      for approval, or Allow.
                    enum:
                    - Hold
                    - Allow
                    type: string
                  ignore:
                    description: Ignore hides findings, which are then only counted.
                      It lifts no hold.
                    items:
                      description: IgnoredFinding names findings to hide.
                      properties:
                        code:
                          description: Code is the findings' code, such as NoEffect.
                          minLength: 1
                          type: string
                        select:
                          description: Select narrows this to the findings about some
                            objects.
                          properties:
                            annotationSelector:
                              description: AnnotationSelector has the syntax of a
                                label selector, and tests annotations.
                              type: string
                            appliedBy:
                              description: |-
                                AppliedBy is an anchored RE2 expression for the followed object that applies
                                this one directly, such as an Application or a Kustomization. It matches
                                that object's name, or its NAMESPACE/NAME.
                              type: string
                            group:
                              description: Group is an anchored RE2 expression for
                                the API group. The core group is "^$".
                              type: string
                            kind:
                              description: |-
                                Kind is an anchored RE2 expression for the kind, such as
                                "Deployment|StatefulSet". It matches in any letter case.
                              type: string
                            labelSelector:
                              description: LabelSelector is a Kubernetes label selector,
                                such as "tier in (web,api),!canary".
                              type: string
                            name:
                              description: |-
                                Name is an anchored RE2 expression for the name. It also matches what the
                                object was called before kustomize added a prefix, a suffix or a hash.
                              type: string
                            namespace:
                              description: |-
                                Namespace is an anchored RE2 expression for the namespace. It also matches
                                the namespace that the object had before kustomize changed it, and the one
                                that its Application or HelmRelease puts it into if it names none.
                              type: string
                            version:
                              description: Version is an anchored RE2 expression for
                                the API version, without the group.
                              type: string
                          type: object
                      required:
                      - code
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  maxDeletePercent:
                    default: 50
                    description: |-
                      MaxDeletePercent is the share of a cluster's objects that one render may
                      delete without approval, once it deletes more than five there. All
                      targets that follow neither Flux nor Argo CD are counted together.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  protect:
                    description: |-
                      Protect selects further objects that hold data, such as those of a
                      database operator's kind. Deleting or recreating one needs approval.
                    items:
                      description: |-
                        Selector chooses objects. All the fields that are set must match, so an
                        empty selector matches every object.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector has the syntax of a label
                            selector, and tests annotations.
                          type: string
                        appliedBy:
                          description: |-
                            AppliedBy is an anchored RE2 expression for the followed object that applies
                            this one directly, such as an Application or a Kustomization. It matches
                            that object's name, or its NAMESPACE/NAME.
                          type: string
                        group:
                          description: Group is an anchored RE2 expression for the
                            API group. The core group is "^$".
                          type: string
                        kind:
                          description: |-
                            Kind is an anchored RE2 expression for the kind, such as
                            "Deployment|StatefulSet". It matches in any letter case.
                          type: string
                        labelSelector:
                          description: LabelSelector is a Kubernetes label selector,
                            such as "tier in (web,api),!canary".
                          type: string
                        name:
                          description: |-
                            Name is an anchored RE2 expression for the name. It also matches what the
                            object was called before kustomize added a prefix, a suffix or a hash.
                          type: string
                        namespace:
                          description: |-
                            Namespace is an anchored RE2 expression for the namespace. It also matches
                            the namespace that the object had before kustomize changed it, and the one
                            that its Application or HelmRelease puts it into if it names none.
                          type: string
                        version:
                          description: Version is an anchored RE2 expression for the
                            API version, without the group.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  schemas:
                    default: Warn
                    description: 'Schemas says what becomes of a change that the cluster
                      would refuse: Warn reports it, Deny stops it, and Skip does
                      not look.'
                    enum:
                    - Warn
                    - Deny
                    - Skip
                    type: string
                  secrets:
                    default: Deny
                    description: |-
                      Secrets is Deny to refuse a Secret whose data is not SOPS-encrypted,
                      Omit to leave it out, or Allow to publish it.
                    enum:
                    - Deny
                    - Omit
                    - Allow
                    type: string
                type: object
              deletionPolicy:
                default: Orphan
                description: |-
                  DeletionPolicy is Orphan to leave the plan's files in Git when the plan
                  is deleted, or Delete to remove them without passing the deletion gate. An OCI artifact always stays.
                enum:
                - Orphan
                - Delete
                type: string
              fieldFilters:
                description: FieldFilters choose which fields are written, in order.
                items:
                  description: |-
                    FieldFilter names fields of the selected objects, with exactly one of exclude
                    and include. Under fieldFilters it chooses which fields are written. Under
                    changeFilters it chooses which fields of a published object may change.
                    It never affects apiVersion, kind, metadata.name or metadata.namespace.
                  properties:
                    exclude:
                      description: |-
                        Exclude lists field paths, such as "spec.replicas". A field filter removes
                        these fields. A change filter keeps them as they are published.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    include:
                      description: |-
                        Include lists field paths, such as "spec.template.spec.containers.*.image".
                        A field filter removes all other fields. A change filter keeps all other
                        fields as they are published.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    select:
                      description: Select chooses the objects. The default is every
                        object.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector has the syntax of a label
                            selector, and tests annotations.
                          type: string
                        appliedBy:
                          description: |-
                            AppliedBy is an anchored RE2 expression for the followed object that applies
                            this one directly, such as an Application or a Kustomization. It matches
                            that object's name, or its NAMESPACE/NAME.
                          type: string
                        group:
                          description: Group is an anchored RE2 expression for the
                            API group. The core group is "^$".
                          type: string
                        kind:
                          description: |-
                            Kind is an anchored RE2 expression for the kind, such as
                            "Deployment|StatefulSet". It matches in any letter case.
                          type: string
                        labelSelector:
                          description: LabelSelector is a Kubernetes label selector,
                            such as "tier in (web,api),!canary".
                          type: string
                        name:
                          description: |-
                            Name is an anchored RE2 expression for the name. It also matches what the
                            object was called before kustomize added a prefix, a suffix or a hash.
                          type: string
                        namespace:
                          description: |-
                            Namespace is an anchored RE2 expression for the namespace. It also matches
                            the namespace that the object had before kustomize changed it, and the one
                            that its Application or HelmRelease puts it into if it names none.
                          type: string
                        version:
                          description: Version is an anchored RE2 expression for the
                            API version, without the group.
                          type: string
                      type: object
                  type: object
                type: array
              interval:
                default: 1m
                description: Interval is the time between two looks at the source
                  and the output.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 1m
                  rule: duration(self) > duration('0s')
              onTargetError:
                description: |-
                  OnTargetError is Fail, the default, to publish nothing when a target fails. With
                  KeepPublished the others are published, and the failed one keeps its files.
                  The plan is not Ready either way.
                enum:
                - Fail
                - KeepPublished
                type: string
              output:
                description: Output says where the rendered files go. A plan without
                  it publishes nothing, and still serves for diffs and for comments
                  on pull requests.
                properties:
                  git:
                    description: Git commits the files to a branch.
                    properties:
                      adopt:
                        description: Adopt takes over existing files that no plan
                          owns.
                        type: boolean
                      branch:
                        description: Branch receives the commits. It is created, with
                          no history, if it does not exist.
                        maxLength: 250
                        minLength: 1
                        type: string
                      commit:
                        default: {}
                        description: Commit sets the author, message and signature
                          of commits.
                        properties:
                          author:
                            default: {}
                            description: Author is the author and the committer.
                            properties:
                              email:
                                default: renderplan@example.com
                                description: Email is the author's address.
                                pattern: ^[^<>\x00-\x20]+$
                                type: string
                              name:
                                default: renderplan
                                description: Name is the author's name.
                                pattern: ^[^<>\x00-\x1f]+$
                                type: string
                            type: object
                          messageTemplate:
                            description: MessageTemplate is a Go template for the
                              message. The trailers are added to it.
                            type: string
                          signingKey:
                            description: SigningKey signs commits.
                            properties:
                              secretRef:
                                description: SecretRef names a Secret with `identity`
                                  and `password` for ssh, or `git.asc` and `passphrase`
                                  for gpg.
                                properties:
                                  name:
                                    description: Name is the Secret's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              type:
                                default: gpg
                                description: Type is ssh or gpg.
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
                        description: Path is the directory on the branch.
                        type: string
                      promoter:
                        description: Promoter commits to `<branch>-next`, as a hydrator
                          for GitOps Promoter.
                        properties:
                          activePath:
                            description: ActivePath is the PromotionStrategy's activePath,
                              if it has one. The output's path then defaults to it,
                              and must lie within it.
                            type: string
                        type: object
                      pullRequest:
                        description: PullRequest keeps one pull request open against
                          the branch instead of committing to it.
                        properties:
                          apiURL:
                            description: |-
                              APIURL is the forge's API address. The default is derived from the repository's URL.
                              For GitHub give the whole address. For the others, `/api/v1` or `/api/v4` may be left off.
                            type: string
                          draft:
                            description: Draft opens the pull request as a draft.
                              On Gitea and GitLab that is a prefix of its title.
                            type: boolean
                          labels:
                            description: Labels are put on the pull request. A missing
                              one is created.
                            items:
                              type: string
                            type: array
                          provider:
                            description: Provider is the kind of forge.
                            enum:
                            - gitea
                            - github
                            - gitlab
                            type: string
                          reviewers:
                            description: Reviewers are the user names to ask for a
                              review. On Gitea and GitHub, `organization/team` works
                              too.
                            items:
                              type: string
                            type: array
                          secretRef:
                            description: SecretRef names the credentials for the API.
                              The default is the Git credentials.
                            properties:
                              name:
                                description: Name is the Secret's name.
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
                        description: |-
                          SecretRef names the credentials to push with. The default is the
                          source's, but only when the repository is the source's.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: URL is the repository. The default is the source's.
                        maxLength: 2048
                        type: string
                    required:
                    - branch
                    type: object
                    x-kubernetes-validations:
                    - message: set pullRequest or promoter, not both
                      rule: '!(has(self.pullRequest) && has(self.promoter))'
                  keepIntegerKeys:
                    description: KeepIntegerKeys leaves keys such as `8080` bare.
                      Flux cannot read those.
                    type: boolean
                  layout:
                    default: FilePerObject
                    description: Layout is FilePerObject, or SingleFile for one `manifest.yaml`
                      in each target's directory.
                    enum:
                    - FilePerObject
                    - SingleFile
                    type: string
                  oci:
                    description: OCI pushes the files as one artifact.
                    properties:
                      insecure:
                        description: Insecure allows plain HTTP. Without it, loopback
                          and private addresses need HTTPS too. Certificates are always
                          checked.
                        type: boolean
                      secretRef:
                        description: SecretRef names a `kubernetes.io/dockerconfigjson`
                          Secret, which may also hold `ca.crt`.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      tags:
                        default:
                        - latest
                        description: Tags point at the artifact, beside a tag for
                          the source commit.
                        items:
                          type: string
                        minItems: 1
                        type: array
                      url:
                        description: URL is `oci://<registry>/<repository>`, with
                          no tag.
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
                description: Replacements copy values into the built objects of each
                  target, in order.
                items:
                  description: |-
                    Replacement writes one value to fields of a target's built objects, in the
                    syntax of kustomize's replacements. It takes exactly one of source,
                    sourceValue and value.
                  properties:
                    source:
                      description: |-
                        Source copies the value from a field of an object in the same build.
                        A copied string stays a string.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector has the syntax of a label
                            selector, and tests annotations.
                          type: string
                        appliedBy:
                          description: |-
                            AppliedBy is an anchored RE2 expression for the followed object that applies
                            this one directly, such as an Application or a Kustomization. It matches
                            that object's name, or its NAMESPACE/NAME.
                          type: string
                        fieldPath:
                          description: FieldPath is the field to copy. The default
                            is metadata.name.
                          type: string
                        group:
                          description: Group is an anchored RE2 expression for the
                            API group. The core group is "^$".
                          type: string
                        kind:
                          description: |-
                            Kind is an anchored RE2 expression for the kind, such as
                            "Deployment|StatefulSet". It matches in any letter case.
                          type: string
                        labelSelector:
                          description: LabelSelector is a Kubernetes label selector,
                            such as "tier in (web,api),!canary".
                          type: string
                        name:
                          description: |-
                            Name is an anchored RE2 expression for the name. It also matches what the
                            object was called before kustomize added a prefix, a suffix or a hash.
                          type: string
                        namespace:
                          description: |-
                            Namespace is an anchored RE2 expression for the namespace. It also matches
                            the namespace that the object had before kustomize changed it, and the one
                            that its Application or HelmRelease puts it into if it names none.
                          type: string
                        options:
                          description: Options can narrow the value to one part, with
                            delimiter and index.
                          properties:
                            create:
                              description: |-
                                Create adds a target's field, and the maps and list elements that lead to
                                it, where they are missing. An index can add one element, at the end of its list. Under a missing
                                parent, 0 begins a list and a longer number is a map's key. Write `[1]` to make any number a key.
                              type: boolean
                            delimiter:
                              description: Delimiter splits the field into parts,
                                of which index chooses one.
                              type: string
                            encoding:
                              description: Encoding has no effect, as in kustomize.
                                Setting it gives a warning.
                              type: string
                            index:
                              description: |-
                                Index is the part to read or write, from 0. In a target, a negative index
                                adds a part at the front, and an index past the end adds one at the back.
                              type: integer
                            optional:
                              description: Optional allows a target to select no object,
                                and an object to lack the field.
                              type: boolean
                            regex:
                              description: |-
                                Regex is an RE2 expression, not anchored. Only the parts of a target's
                                field that match it are replaced. In sourceValue and value, $1 stands for a
                                group, whose number may be in braces, and two dollar signs stand for one.
                                It cannot be combined with delimiter or create.
                              type: string
                          type: object
                        version:
                          description: Version is an anchored RE2 expression for the
                            API version, without the group.
                          type: string
                      type: object
                    sourceValue:
                      description: |-
                        SourceValue gives the value as text. A number or boolean field stays one
                        if the text is one. Every other field becomes a string.
                      type: string
                    targets:
                      description: Targets are the fields to write, in order.
                      items:
                        description: ReplacementTarget names fields in any number
                          of objects.
                        properties:
                          fieldPaths:
                            description: |-
                              FieldPaths are the fields to write, such as
                              "spec.template.spec.containers.[name=app].image". A path may lead into JSON
                              or YAML that is held in a string. The default is metadata.name.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          options:
                            description: Options say which part of each field to write,
                              and what to do about a missing one.
                            properties:
                              create:
                                description: |-
                                  Create adds a target's field, and the maps and list elements that lead to
                                  it, where they are missing. An index can add one element, at the end of its list. Under a missing
                                  parent, 0 begins a list and a longer number is a map's key. Write `[1]` to make any number a key.
                                type: boolean
                              delimiter:
                                description: Delimiter splits the field into parts,
                                  of which index chooses one.
                                type: string
                              encoding:
                                description: Encoding has no effect, as in kustomize.
                                  Setting it gives a warning.
                                type: string
                              index:
                                description: |-
                                  Index is the part to read or write, from 0. In a target, a negative index
                                  adds a part at the front, and an index past the end adds one at the back.
                                type: integer
                              optional:
                                description: Optional allows a target to select no
                                  object, and an object to lack the field.
                                type: boolean
                              regex:
                                description: |-
                                  Regex is an RE2 expression, not anchored. Only the parts of a target's
                                  field that match it are replaced. In sourceValue and value, $1 stands for a
                                  group, whose number may be in braces, and two dollar signs stand for one.
                                  It cannot be combined with delimiter or create.
                                type: string
                            type: object
                          reject:
                            description: Reject leaves out each object that matches
                              all the fields of one item.
                            items:
                              description: |-
                                Selector chooses objects. All the fields that are set must match, so an
                                empty selector matches every object.
                              properties:
                                annotationSelector:
                                  description: AnnotationSelector has the syntax of
                                    a label selector, and tests annotations.
                                  type: string
                                appliedBy:
                                  description: |-
                                    AppliedBy is an anchored RE2 expression for the followed object that applies
                                    this one directly, such as an Application or a Kustomization. It matches
                                    that object's name, or its NAMESPACE/NAME.
                                  type: string
                                group:
                                  description: Group is an anchored RE2 expression
                                    for the API group. The core group is "^$".
                                  type: string
                                kind:
                                  description: |-
                                    Kind is an anchored RE2 expression for the kind, such as
                                    "Deployment|StatefulSet". It matches in any letter case.
                                  type: string
                                labelSelector:
                                  description: LabelSelector is a Kubernetes label
                                    selector, such as "tier in (web,api),!canary".
                                  type: string
                                name:
                                  description: |-
                                    Name is an anchored RE2 expression for the name. It also matches what the
                                    object was called before kustomize added a prefix, a suffix or a hash.
                                  type: string
                                namespace:
                                  description: |-
                                    Namespace is an anchored RE2 expression for the namespace. It also matches
                                    the namespace that the object had before kustomize changed it, and the one
                                    that its Application or HelmRelease puts it into if it names none.
                                  type: string
                                version:
                                  description: Version is an anchored RE2 expression
                                    for the API version, without the group.
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            description: |-
                              Select chooses the objects. It is an error if it chooses none in the whole
                              plan, unless options.optional is set.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                        required:
                        - select
                        type: object
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    value:
                      description: 'Value gives the value with its type: a string,
                        number, boolean, map or list.'
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - targets
                  type: object
                type: array
              review:
                description: Review sets how changes are shown to people.
                properties:
                  ignore:
                    description: |-
                      Ignore lists field paths, such as "metadata.labels.[helm.sh/chart]". Their changes are
                      counted but not shown in commit messages, pull requests and diffs. JSON keeps them.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              setters:
                description: Setters fill the source fields that carry a marker comment,
                  before the build.
                items:
                  description: Setter gives a value to the fields that carry a marker
                    with its name.
                  properties:
                    name:
                      description: Name is a name in braces in a `kpt-set` comment,
                        or `ns:policy` for a Flux image policy marker.
                      minLength: 1
                      type: string
                    value:
                      description: 'Value is always a string: quote numbers and booleans.'
                      type: string
                    valueFrom:
                      description: ValueFrom takes the value from a ConfigMap.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef names a key of a ConfigMap
                            in the plan's namespace.
                          properties:
                            key:
                              description: Key is a key of its data.
                              minLength: 1
                              type: string
                            name:
                              description: Name is the ConfigMap's name.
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
                description: Source is the Git repository to render.
                properties:
                  aliases:
                    description: Aliases are other URLs by which Flux's and Argo CD's
                      objects name this repository.
                    items:
                      type: string
                    type: array
                  pullRequests:
                    description: PullRequests has the operator put a rendered diff
                      and a commit status on each open pull request into the source's
                      branch.
                    properties:
                      alwaysSetStatus:
                        description: |-
                          AlwaysSetStatus also sets a passing status on pull requests that change
                          nothing in this plan, so that the branch's rules can require it.
                        type: boolean
                      apiURL:
                        description: APIURL is the forge's API address. The default
                          is derived from the source's URL.
                        type: string
                      forks:
                        description: |-
                          Forks also comments on pull requests from forks, and on those that Gitea opens for a push to `refs/for/`. Their authors can then
                          read, in the comment, whatever the plan may fetch and the values that it sets.
                        type: boolean
                      provider:
                        description: Provider is the kind of forge.
                        enum:
                        - gitea
                        - github
                        - gitlab
                        type: string
                      secretRef:
                        description: SecretRef names the credentials for the API.
                          The default is the source's.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      statusName:
                        description: |-
                          StatusName names the commit status, and tells this plan's comment from those of
                          others. The default is `renderplan/<namespace>/<name>`. Set it if plans in two clusters have one name.
                        maxLength: 200
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._/-]*$
                        type: string
                    required:
                    - provider
                    type: object
                  ref:
                    description: Ref chooses the commit. The default is the remote's
                      HEAD.
                    properties:
                      branch:
                        description: Branch follows a branch.
                        type: string
                      commit:
                        description: Commit is a full commit id.
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      semver:
                        description: |-
                          SemVer follows the highest tag in a range, such as `>=1.2.0 <2.0.0`. A tag of digits alone is no version.
                          Of tags that differ only in build metadata, the one with the newest commit is used.
                        type: string
                      tag:
                        description: Tag follows a tag.
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of branch, tag, semver and commit
                      rule: (has(self.branch)?1:0) + (has(self.tag)?1:0) + (has(self.semver)?1:0)
                        + (has(self.commit)?1:0) <= 1
                  secretRef:
                    description: |-
                      SecretRef names the credentials, with the keys that Flux uses: `username`
                      and `password`, `bearerToken`, or `identity` and `known_hosts`; `ca.crt`.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: URL is an `https://`, `http://`, `ssh://` or `git@host:org/repo`
                      address.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  verify:
                    description: Verify refuses a source commit that no listed key
                      signed.
                    properties:
                      secretRef:
                        description: |-
                          SecretRef names a Secret with public keys: `*.asc` for PGP, `*.sshpub` for SSH.
                          A PGP key that has expired or is revoked verifies nothing.
                        properties:
                          name:
                            description: Name is the Secret's name.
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
                    description: Webhook lets a push webhook start a run at once.
                    properties:
                      secretRef:
                        description: SecretRef names a Secret whose key `token` is
                          the webhook's secret.
                        properties:
                          name:
                            description: Name is the Secret's name.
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
                description: Suspend stops runs. What is published stays, even if
                  the plan is deleted.
                type: boolean
              targets:
                description: Targets are the directories to render.
                items:
                  description: Target is a directory to render, or a glob over several.
                  properties:
                    argocd:
                      description: ArgoCD makes path the entry directory of an Argo
                        CD installation, and follows its objects from there.
                      properties:
                        clusters:
                          description: Clusters are what the `clusters` generator
                            sees, beside in-cluster and the cluster Secrets in the
                            tree.
                          items:
                            description: ArgoCDCluster is a cluster that is registered
                              with Argo CD.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations are those of its cluster
                                  Secret.
                                type: object
                              apiVersions:
                                description: |-
                                  APIVersions is the complete list of the cluster's APIs, as group/version and group/version/Kind. Kubernetes' own may
                                  be left out, all together. Without it charts see those, build.helm.apiVersions and the CRDs in the cluster's render.
                                items:
                                  type: string
                                type: array
                              inCluster:
                                description: |-
                                  InCluster says that Argo CD runs in this cluster, although Server is not https://kubernetes.default.svc.
                                  Applications that are synced to any other cluster are not followed.
                                type: boolean
                              kubeVersion:
                                description: KubeVersion is what charts for this cluster
                                  see. The default is build.helm.kubeVersion.
                                type: string
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels are those of its cluster Secret.
                                type: object
                              name:
                                description: Name is the cluster's name in Argo CD.
                                minLength: 1
                                type: string
                              project:
                                description: Project is the project that its cluster
                                  Secret names, if any.
                                type: string
                              server:
                                description: Server is the URL of its API server.
                                  renderplan never contacts it.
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
                          description: |-
                            Directory says which files of the entry directory are read, as in the root
                            Application. By default subdirectories are not.
                          properties:
                            exclude:
                              description: Exclude is a pattern for the files to leave
                                out.
                              type: string
                            include:
                              description: Include is a pattern for the files to read,
                                such as `{apps/*,root.yaml}`. A `*` also matches slashes.
                              type: string
                            recurse:
                              description: Recurse reads subdirectories too.
                              type: boolean
                          type: object
                        namespace:
                          description: |-
                            Namespace is the one that Argo CD is installed in. Set it if that is not argocd and
                            the entry directory's objects name none, or if there are Applications in other namespaces too.
                          type: string
                        repoint:
                          description: |-
                            Repoint rewrites each followed Application and ApplicationSet to sync the
                            rendered directories. Without it the output is only for review.
                          properties:
                            repoURL:
                              description: |-
                                RepoURL is the URL that Applications get. The default is the output's URL. They follow the output's
                                branch, or the artifact's first tag if there is no Git output or this URL starts with `oci://`.
                              type: string
                          type: object
                        samples:
                          description: |-
                            Samples stand in for the answers of the generators that ask a forge, a plugin or the cluster.
                            An ApplicationSet that uses one is not repointed.
                          items:
                            description: ArgoCDSample is what one kind of generator
                              is taken to give.
                            properties:
                              applicationSet:
                                description: ApplicationSet is the name of the set
                                  that the sample is for. The default is every set
                                  without a sample of its own.
                                type: string
                              generator:
                                description: Generator is the kind of generator.
                                enum:
                                - pullRequest
                                - scmProvider
                                - plugin
                                - clusterDecisionResource
                                type: string
                              parameters:
                                description: 'Parameters has a map for each pull request,
                                  repository or other result, such as `{number: "1",
                                  head_sha: HEAD}`.'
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
                          description: |-
                            Skip selects objects that are published but not followed. It also selects
                            the Applications that an ApplicationSet generates.
                          items:
                            description: |-
                              Selector chooses objects. All the fields that are set must match, so an
                              empty selector matches every object.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                          type: array
                        version:
                          description: |-
                            Version is Argo CD's, such as "3.5". It tells which Helm renders the charts: Helm 3 up to Argo CD 3.4.
                            Without it, an Application whose result depends on that is not repointed.
                          pattern: ^v?[0-9]+\.[0-9]+([.+-].*)?$
                          type: string
                      type: object
                    changeFilters:
                      description: ChangeFilters apply to this target alone, after
                        the plan's.
                      items:
                        description: |-
                          FieldFilter names fields of the selected objects, with exactly one of exclude
                          and include. Under fieldFilters it chooses which fields are written. Under
                          changeFilters it chooses which fields of a published object may change.
                          It never affects apiVersion, kind, metadata.name or metadata.namespace.
                        properties:
                          exclude:
                            description: |-
                              Exclude lists field paths, such as "spec.replicas". A field filter removes
                              these fields. A change filter keeps them as they are published.
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          include:
                            description: |-
                              Include lists field paths, such as "spec.template.spec.containers.*.image".
                              A field filter removes all other fields. A change filter keeps all other
                              fields as they are published.
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            description: Select chooses the objects. The default is
                              every object.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                        type: object
                      type: array
                    exclude:
                      description: |-
                        Exclude lists globs of directories to leave out, with all below them.
                        In a plain target it also leaves out files and subdirectories.
                      items:
                        type: string
                      type: array
                    fieldFilters:
                      description: FieldFilters apply to this target alone, after
                        the plan's.
                      items:
                        description: |-
                          FieldFilter names fields of the selected objects, with exactly one of exclude
                          and include. Under fieldFilters it chooses which fields are written. Under
                          changeFilters it chooses which fields of a published object may change.
                          It never affects apiVersion, kind, metadata.name or metadata.namespace.
                        properties:
                          exclude:
                            description: |-
                              Exclude lists field paths, such as "spec.replicas". A field filter removes
                              these fields. A change filter keeps them as they are published.
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          include:
                            description: |-
                              Include lists field paths, such as "spec.template.spec.containers.*.image".
                              A field filter removes all other fields. A change filter keeps all other
                              fields as they are published.
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          select:
                            description: Select chooses the objects. The default is
                              every object.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                        type: object
                      type: array
                    flux:
                      description: Flux makes path the entry directory of a cluster,
                        and follows Flux's objects from there.
                      properties:
                        apiVersions:
                          description: |-
                            APIVersions is the complete list of the cluster's APIs, as group/version and group/version/Kind. Kubernetes' own may
                            be left out, all together. Without it charts see those, build.helm.apiVersions and the CRDs in the cluster's render.
                          items:
                            type: string
                          type: array
                        inputs:
                          description: Inputs stand in for what the ResourceSetInputProviders
                            that ask a forge or a registry would export.
                          items:
                            description: FluxInputs are sample inputs of one ResourceSetInputProvider.
                            properties:
                              name:
                                description: Name is the provider's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the provider's namespace.
                                  The default is any.
                                type: string
                              values:
                                description: Values has a map for each pull request,
                                  branch or tag, as in the provider's `status.exportedInputs`.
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
                          description: KubeVersion is the cluster's Kubernetes version,
                            which the charts of HelmReleases see. The default is build.helm.kubeVersion.
                          type: string
                        ownSources:
                          description: |-
                            OwnSources are the sources that hold this repository although the tree does not show it: an
                            OCIRepository whose artifact is pushed from here, or a GitRepository that the tree does not
                            define. They are read from the plan's commit. An OCIRepository that the tree defines keeps its
                            `ignore`, whatever its `ref` says. A HelmRelease's chartRef is still fetched.
                          items:
                            description: FluxOwnSource names a Flux source that holds
                              the plan's repository, or a directory of it.
                            properties:
                              kind:
                                description: Kind is GitRepository or OCIRepository.
                                enum:
                                - GitRepository
                                - OCIRepository
                                type: string
                              name:
                                description: Name is the source's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the source's namespace.
                                  The default is that of each Kustomization.
                                type: string
                              path:
                                description: |-
                                  Path is the directory at the top of an OCIRepository's artifact, as in `flux push artifact --path`.
                                  The default is the top of the repository.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          type: array
                        repoint:
                          description: |-
                            Repoint rewrites each followed Kustomization to sync its rendered directory.
                            Without it the output is only for review.
                          properties:
                            sourceRef:
                              description: SourceRef names the Flux source that fetches
                                the output.
                              properties:
                                kind:
                                  description: Kind is GitRepository or OCIRepository.
                                  enum:
                                  - GitRepository
                                  - OCIRepository
                                  type: string
                                name:
                                  description: Name is the source's name.
                                  minLength: 1
                                  type: string
                                namespace:
                                  description: Namespace is the source's namespace.
                                    The default is that of each Kustomization.
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                          required:
                          - sourceRef
                          type: object
                        skip:
                          description: Skip selects objects that are published but
                            not followed.
                          items:
                            description: |-
                              Selector chooses objects. All the fields that are set must match, so an
                              empty selector matches every object.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                          type: array
                        variables:
                          additionalProperties:
                            type: string
                          description: |-
                            Variables stand in for values that only the cluster has. They are used in
                            previews of HelmReleases, and never in a directory that is synced.
                          type: object
                      type: object
                    helm:
                      description: |-
                        Helm configures a target that is a chart directory or a remote chart. With argocd, the
                        entry directory is a chart, which is rendered as an Application with these options would be.
                      properties:
                        chart:
                          description: Chart names a remote chart, for a target that
                            has no path.
                          properties:
                            name:
                              description: Name is the chart's name. In a registry
                                it may end in `@sha256:<digest>`.
                              minLength: 1
                              type: string
                            repo:
                              description: Repo is the repository's URL, or an `oci://`
                                path. It must lie under a prefix of `build.remotes`.
                              pattern: ^(https?|oci)://.+
                              type: string
                            version:
                              description: Version is a version or a range. The default
                                is the highest release.
                              type: string
                          required:
                          - name
                          - repo
                          type: object
                        includeCRDs:
                          description: IncludeCRDs also writes the files in the chart's
                            `crds` directories.
                          type: boolean
                        keepHooks:
                          description: KeepHooks keeps the hooks that Helm runs only
                            at a deletion, a rollback or a test.
                          type: boolean
                        namespace:
                          description: Namespace is the namespace of the release,
                            by default `default`. `$1` is what the first wildcard
                            of path matched.
                          type: string
                        releaseName:
                          description: |-
                            ReleaseName is the name of the release. `$1` is what the first wildcard of path matched.
                            The default is release-name, or with argocd the directory's name.
                          type: string
                        setNamespace:
                          description: |-
                            SetNamespace writes the release's namespace into the objects that need one and have none.
                            A custom resource gets it too, unless the chart's output has a CRD that makes it cluster-wide.
                          type: boolean
                        skipCRDs:
                          description: SkipCRDs says that those files are left out
                            on purpose, and silences the warning.
                          type: boolean
                        skipHooks:
                          description: SkipHooks leaves out the chart's hooks.
                          type: boolean
                        skipTests:
                          description: SkipTests leaves out the chart's tests.
                          type: boolean
                        values:
                          description: Values override those of the files.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFiles:
                          description: |-
                            ValuesFiles are read in order, relative to the chart, or to the repository's
                            root if they start with a slash. For a remote chart, a relative path names a file inside it.
                            A URL works too. `$1` is what the first wildcard of path matched.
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
                      description: |-
                        Into is the output directory. `$1` is what the first wildcard of path matched,
                        and the number may be in braces. The default is the matched path, or the name of a remote chart.
                      type: string
                    path:
                      description: |-
                        Path is a directory of the source, or a glob with `*` and `**`. A glob
                        matches only directories that hold a kustomization, unless plain, helm, flux or argocd is set. Every target has
                        a path, except one with `helm.chart`.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    plain:
                      description: Plain reads the manifests in a directory with no
                        kustomization, recursively.
                      type: boolean
                    replacements:
                      description: Replacements apply to this target alone, after
                        the plan's.
                      items:
                        description: |-
                          Replacement writes one value to fields of a target's built objects, in the
                          syntax of kustomize's replacements. It takes exactly one of source,
                          sourceValue and value.
                        properties:
                          source:
                            description: |-
                              Source copies the value from a field of an object in the same build.
                              A copied string stays a string.
                            properties:
                              annotationSelector:
                                description: AnnotationSelector has the syntax of
                                  a label selector, and tests annotations.
                                type: string
                              appliedBy:
                                description: |-
                                  AppliedBy is an anchored RE2 expression for the followed object that applies
                                  this one directly, such as an Application or a Kustomization. It matches
                                  that object's name, or its NAMESPACE/NAME.
                                type: string
                              fieldPath:
                                description: FieldPath is the field to copy. The default
                                  is metadata.name.
                                type: string
                              group:
                                description: Group is an anchored RE2 expression for
                                  the API group. The core group is "^$".
                                type: string
                              kind:
                                description: |-
                                  Kind is an anchored RE2 expression for the kind, such as
                                  "Deployment|StatefulSet". It matches in any letter case.
                                type: string
                              labelSelector:
                                description: LabelSelector is a Kubernetes label selector,
                                  such as "tier in (web,api),!canary".
                                type: string
                              name:
                                description: |-
                                  Name is an anchored RE2 expression for the name. It also matches what the
                                  object was called before kustomize added a prefix, a suffix or a hash.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is an anchored RE2 expression for the namespace. It also matches
                                  the namespace that the object had before kustomize changed it, and the one
                                  that its Application or HelmRelease puts it into if it names none.
                                type: string
                              options:
                                description: Options can narrow the value to one part,
                                  with delimiter and index.
                                properties:
                                  create:
                                    description: |-
                                      Create adds a target's field, and the maps and list elements that lead to
                                      it, where they are missing. An index can add one element, at the end of its list. Under a missing
                                      parent, 0 begins a list and a longer number is a map's key. Write `[1]` to make any number a key.
                                    type: boolean
                                  delimiter:
                                    description: Delimiter splits the field into parts,
                                      of which index chooses one.
                                    type: string
                                  encoding:
                                    description: Encoding has no effect, as in kustomize.
                                      Setting it gives a warning.
                                    type: string
                                  index:
                                    description: |-
                                      Index is the part to read or write, from 0. In a target, a negative index
                                      adds a part at the front, and an index past the end adds one at the back.
                                    type: integer
                                  optional:
                                    description: Optional allows a target to select
                                      no object, and an object to lack the field.
                                    type: boolean
                                  regex:
                                    description: |-
                                      Regex is an RE2 expression, not anchored. Only the parts of a target's
                                      field that match it are replaced. In sourceValue and value, $1 stands for a
                                      group, whose number may be in braces, and two dollar signs stand for one.
                                      It cannot be combined with delimiter or create.
                                    type: string
                                type: object
                              version:
                                description: Version is an anchored RE2 expression
                                  for the API version, without the group.
                                type: string
                            type: object
                          sourceValue:
                            description: |-
                              SourceValue gives the value as text. A number or boolean field stays one
                              if the text is one. Every other field becomes a string.
                            type: string
                          targets:
                            description: Targets are the fields to write, in order.
                            items:
                              description: ReplacementTarget names fields in any number
                                of objects.
                              properties:
                                fieldPaths:
                                  description: |-
                                    FieldPaths are the fields to write, such as
                                    "spec.template.spec.containers.[name=app].image". A path may lead into JSON
                                    or YAML that is held in a string. The default is metadata.name.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                options:
                                  description: Options say which part of each field
                                    to write, and what to do about a missing one.
                                  properties:
                                    create:
                                      description: |-
                                        Create adds a target's field, and the maps and list elements that lead to
                                        it, where they are missing. An index can add one element, at the end of its list. Under a missing
                                        parent, 0 begins a list and a longer number is a map's key. Write `[1]` to make any number a key.
                                      type: boolean
                                    delimiter:
                                      description: Delimiter splits the field into
                                        parts, of which index chooses one.
                                      type: string
                                    encoding:
                                      description: Encoding has no effect, as in kustomize.
                                        Setting it gives a warning.
                                      type: string
                                    index:
                                      description: |-
                                        Index is the part to read or write, from 0. In a target, a negative index
                                        adds a part at the front, and an index past the end adds one at the back.
                                      type: integer
                                    optional:
                                      description: Optional allows a target to select
                                        no object, and an object to lack the field.
                                      type: boolean
                                    regex:
                                      description: |-
                                        Regex is an RE2 expression, not anchored. Only the parts of a target's
                                        field that match it are replaced. In sourceValue and value, $1 stands for a
                                        group, whose number may be in braces, and two dollar signs stand for one.
                                        It cannot be combined with delimiter or create.
                                      type: string
                                  type: object
                                reject:
                                  description: Reject leaves out each object that
                                    matches all the fields of one item.
                                  items:
                                    description: |-
                                      Selector chooses objects. All the fields that are set must match, so an
                                      empty selector matches every object.
                                    properties:
                                      annotationSelector:
                                        description: AnnotationSelector has the syntax
                                          of a label selector, and tests annotations.
                                        type: string
                                      appliedBy:
                                        description: |-
                                          AppliedBy is an anchored RE2 expression for the followed object that applies
                                          this one directly, such as an Application or a Kustomization. It matches
                                          that object's name, or its NAMESPACE/NAME.
                                        type: string
                                      group:
                                        description: Group is an anchored RE2 expression
                                          for the API group. The core group is "^$".
                                        type: string
                                      kind:
                                        description: |-
                                          Kind is an anchored RE2 expression for the kind, such as
                                          "Deployment|StatefulSet". It matches in any letter case.
                                        type: string
                                      labelSelector:
                                        description: LabelSelector is a Kubernetes
                                          label selector, such as "tier in (web,api),!canary".
                                        type: string
                                      name:
                                        description: |-
                                          Name is an anchored RE2 expression for the name. It also matches what the
                                          object was called before kustomize added a prefix, a suffix or a hash.
                                        type: string
                                      namespace:
                                        description: |-
                                          Namespace is an anchored RE2 expression for the namespace. It also matches
                                          the namespace that the object had before kustomize changed it, and the one
                                          that its Application or HelmRelease puts it into if it names none.
                                        type: string
                                      version:
                                        description: Version is an anchored RE2 expression
                                          for the API version, without the group.
                                        type: string
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                select:
                                  description: |-
                                    Select chooses the objects. It is an error if it chooses none in the whole
                                    plan, unless options.optional is set.
                                  properties:
                                    annotationSelector:
                                      description: AnnotationSelector has the syntax
                                        of a label selector, and tests annotations.
                                      type: string
                                    appliedBy:
                                      description: |-
                                        AppliedBy is an anchored RE2 expression for the followed object that applies
                                        this one directly, such as an Application or a Kustomization. It matches
                                        that object's name, or its NAMESPACE/NAME.
                                      type: string
                                    group:
                                      description: Group is an anchored RE2 expression
                                        for the API group. The core group is "^$".
                                      type: string
                                    kind:
                                      description: |-
                                        Kind is an anchored RE2 expression for the kind, such as
                                        "Deployment|StatefulSet". It matches in any letter case.
                                      type: string
                                    labelSelector:
                                      description: LabelSelector is a Kubernetes label
                                        selector, such as "tier in (web,api),!canary".
                                      type: string
                                    name:
                                      description: |-
                                        Name is an anchored RE2 expression for the name. It also matches what the
                                        object was called before kustomize added a prefix, a suffix or a hash.
                                      type: string
                                    namespace:
                                      description: |-
                                        Namespace is an anchored RE2 expression for the namespace. It also matches
                                        the namespace that the object had before kustomize changed it, and the one
                                        that its Application or HelmRelease puts it into if it names none.
                                      type: string
                                    version:
                                      description: Version is an anchored RE2 expression
                                        for the API version, without the group.
                                      type: string
                                  type: object
                              required:
                              - select
                              type: object
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          value:
                            description: 'Value gives the value with its type: a string,
                              number, boolean, map or list.'
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - targets
                        type: object
                      type: array
                    setters:
                      description: Setters apply to this target alone, and override
                        the plan's.
                      items:
                        description: Setter gives a value to the fields that carry
                          a marker with its name.
                        properties:
                          name:
                            description: Name is a name in braces in a `kpt-set` comment,
                              or `ns:policy` for a Flux image policy marker.
                            minLength: 1
                            type: string
                          value:
                            description: 'Value is always a string: quote numbers
                              and booleans.'
                            type: string
                          valueFrom:
                            description: ValueFrom takes the value from a ConfigMap.
                            properties:
                              configMapKeyRef:
                                description: ConfigMapKeyRef names a key of a ConfigMap
                                  in the plan's namespace.
                                properties:
                                  key:
                                    description: Key is a key of its data.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Name is the ConfigMap's name.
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
                description: Timeout bounds one whole run, from the fetch to the push.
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
            description: RenderPlanStatus reports the last run. Losing it loses nothing
              that is published.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
                description: |-
                  LastHandledForceAt holds the value of the most recent
                  force request value, so a change of the annotation value
                  can be detected.
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile request value, so a change of the annotation value
                  can be detected.
                type: string
              moves:
                description: Moves are the edits that make the first clusters under
                  `repoint` sync the output, and those that undo them.
                items:
                  description: Move is the edit of a cluster's root that makes it
                    sync the output.
                  properties:
                    cluster:
                      description: Cluster is the `into` of the cluster's target.
                      type: string
                    root:
                      description: Root says which Kustomization, Application or ApplicationSet
                        is edited.
                      type: string
                    toOutput:
                      description: ToOutput is the command that moves the cluster.
                      type: string
                    toSource:
                      description: ToSource is the command that moves it back.
                      type: string
                  required:
                  - cluster
                  - root
                  - toOutput
                  - toSource
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  was last acted on.
                format: int64
                type: integer
              output:
                description: Output describes what is published.
                properties:
                  commit:
                    description: Commit is the Git commit that holds the render.
                    type: string
                  heldChanges:
                    description: HeldChanges is the number of field changes that change
                      filters keep frozen.
                    type: integer
                  location:
                    description: Location is the repository, branch and path that
                      were last published to.
                    type: string
                  objects:
                    description: Objects is the number of rendered objects.
                    type: integer
                  ociDigest:
                    description: OCIDigest is the digest of the artifact that holds
                      the render.
                    type: string
                  pullRequest:
                    description: PullRequest is the URL of the open pull request.
                    type: string
                  unfollowed:
                    description: Unfollowed is the number of Flux's and Argo CD's
                      objects that could not be followed. The warnings name them.
                    type: integer
                type: object
              previousLocations:
                description: PreviousLocations are earlier values of output.location,
                  newest first, where the plan has left its files. A forced run forgets
                  them.
                items:
                  type: string
                type: array
              sourceRevision:
                description: SourceRevision is the source of what is published, as
                  `<ref>@sha1:<commit>`.
                type: string
              warnings:
                description: Warnings are the first warnings of the last run.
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
