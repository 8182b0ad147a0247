package manifest

import "slices"

// clusterKinds has each API group of Kubernetes itself, with those of its kinds that have no namespace.
var clusterKinds = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"apps":                         nil,
	"autoscaling":                  nil,
	"batch":                        nil,
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"coordination.k8s.io":          nil,
	"discovery.k8s.io":             nil,
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IPAddress", "IngressClass", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       {"PodSecurityPolicy"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}

// Namespaced reports whether objects of this kind live in a namespace. That is known only for the kinds of Kubernetes itself.
func (id ID) Namespaced() (namespaced, known bool) {
	kinds, known := clusterKinds[id.Group]
	return known && !slices.Contains(kinds, id.Kind), known
}

// customClusterKinds are widely used custom kinds that have no namespace. An empty list stands for all of its group.
var customClusterKinds = map[string][]string{
	"apiextensions.crossplane.io": {"CompositeResourceDefinition", "Composition", "EnvironmentConfig"},
	"argoproj.io":                 {"ClusterAnalysisTemplate", "ClusterWorkflowTemplate"},
	"cert-manager.io":             {"ClusterIssuer"},
	"cilium.io": {
		"CiliumBGPAdvertisement", "CiliumBGPClusterConfig", "CiliumBGPPeerConfig", "CiliumClusterwideNetworkPolicy",
		"CiliumL2AnnouncementPolicy", "CiliumLoadBalancerIPPool",
	},
	"constraints.gatekeeper.sh":      {},
	"elbv2.k8s.aws":                  {"IngressClassParams"},
	"external-secrets.io":            {"ClusterExternalSecret", "ClusterPushSecret", "ClusterSecretStore"},
	"gateway.networking.k8s.io":      {"GatewayClass"},
	"generators.external-secrets.io": {"ClusterGenerator"},
	"karpenter.k8s.aws":              {"EC2NodeClass"},
	"karpenter.sh":                   {"NodePool"},
	"keda.sh":                        {"ClusterTriggerAuthentication"},
	"kyverno.io":                     {"ClusterCleanupPolicy", "ClusterPolicy"},
	"pkg.crossplane.io":              {"Configuration", "DeploymentRuntimeConfig", "Function", "Provider"},
	"security.openshift.io":          {"SecurityContextConstraints"},
	"snapshot.storage.k8s.io":        {"VolumeSnapshotClass", "VolumeSnapshotContent"},
	"templates.gatekeeper.sh":        {"ConstraintTemplate"},
	"trust.cert-manager.io":          {"Bundle"},
	"user.openshift.io":              {"Group"},
}

// ClusterWide reports whether objects of this kind are known, without its CRD, to have no namespace.
func (id ID) ClusterWide() bool {
	if namespaced, known := id.Namespaced(); known {
		return !namespaced
	}
	kinds, listed := customClusterKinds[id.Group]
	return listed && (len(kinds) == 0 || slices.Contains(kinds, id.Kind))
}
