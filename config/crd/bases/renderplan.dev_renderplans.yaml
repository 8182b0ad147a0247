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
          RenderPlan renders kustomizations from a Git repository, and publishes the
          plain manifests to a branch, a pull request or an OCI registry.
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
                  loadRestrictor:
                    default: RootOnly
                    description: |-
                      LoadRestrictor is RootOnly to keep a kustomization's files under its own
                      directory, or None to allow any file of the repository.
                    enum:
                    - RootOnly
                    - None
                    type: string
                type: object
              checks:
                default: {}
                description: Checks are the gates that a render passes before it is
                  published.
                properties:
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
                  is deleted, or Delete to remove them. An OCI artifact always stays.
                enum:
                - Orphan
                - Delete
                type: string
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
              output:
                description: Output says where the rendered files go.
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
                        type: object
                      path:
                        default: .
                        description: Path is the directory on the branch.
                        type: string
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
                  layout:
                    default: FilePerObject
                    description: Layout is FilePerObject, or SingleFile for one `manifest.yaml`
                      in each target's directory.
                    enum:
                    - FilePerObject
                    - SingleFile
                    type: string
                type: object
              source:
                description: Source is the Git repository to render.
                properties:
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
                        description: SemVer follows the highest tag in a range, such
                          as `>=1.2.0 <2.0.0`.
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
              suspend:
                description: Suspend stops runs. What is published stays, even if
                  the plan is deleted.
                type: boolean
              targets:
                description: Targets are the directories to render.
                items:
                  description: Target is a directory to render, or a glob over several.
                  properties:
                    exclude:
                      description: Exclude lists globs of directories to leave out,
                        with all below them.
                      items:
                        type: string
                      type: array
                    into:
                      description: |-
                        Into is the output directory. `$1` or `${1}` is what the first wildcard
                        of path matched. The default is the matched path.
                      type: string
                    path:
                      description: |-
                        Path is a directory of the source, or a glob with `*` and `**`. A glob
                        matches only directories that hold a kustomization.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    plain:
                      description: Plain reads the manifests in a directory with no
                        kustomization, recursively.
                      type: boolean
                  required:
                  - path
                  type: object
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
            - output
            - source
            - targets
            type: object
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
                      filters hold back.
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
                type: object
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
