package review

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A topic is what a paragraph of the listing is about. Paragraphs follow this order.
type topic int

const (
	removals topic = iota
	recreations
	losses
	newImages
	restarts
	orphans
	edits
	additions
	moves
	hooks
	definitions
)

func (o *outline) heading(t topic) string {
	if o.compared {
		return cmp.Or(map[topic]string{removals: "Only in", additions: "Only in", newImages: "Other images in"}[t], "Other values in")
	}
	return [...]string{
		"Removed from", "Recreated in", "Fields removed in", "Images changed in", "Restarted in", "Removed from",
		"Changed in", "Added to", "Moved to", "Hooks run again in", "CRDs changed in",
	}[t]
}

func topicOf(a action) topic {
	return [...]topic{removed: removals, changed: edits, moved: moves, added: additions}[a]
}

// A class says how much depends on a kind of object. Within a topic, objects follow this order.
type class int

const (
	storage class = iota
	networking
	workloads
	permissions
	others
	// owners come after what their edits bring about.
	owners
	schemas
)

var classes = map[class][]string{
	storage: {"Namespace", "PersistentVolumeClaim", "PersistentVolume", "StorageClass"},
	networking: {
		"Service", "Ingress", "IngressClass", "IngressRoute", "NetworkPolicy", "CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy",
		"Gateway", "GatewayClass", "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute", "Route", "VirtualService",
	},
	workloads: {"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod", "Rollout", "HorizontalPodAutoscaler", "PodDisruptionBudget"},
	permissions: {
		"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ServiceAccount", "AppProject",
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy",
	},
	owners:  {"HelmRelease", "Kustomization", "ResourceSet", "Application", "ApplicationSet", "OCIRepository", "GitRepository", "HelmRepository"},
	schemas: {"CustomResourceDefinition"},
}

func classOf(id manifest.ID) class {
	for c, kinds := range classes {
		if slices.Contains(kinds, id.Kind) {
			return c
		}
	}
	return others
}

// A rank is where a change comes in a description. What has no effect in the cluster comes after all that has.
type rank struct {
	inert bool
	topic topic
}

// order leaves it to their classes whether edits or additions come first.
func (r rank) order() int {
	if r.topic == additions {
		r.topic = edits
	}
	if r.inert {
		return int(definitions + 1 + r.topic)
	}
	return int(r.topic)
}

// routineWeight is greater than that of any other change.
const routineWeight = math.MaxInt

// weight sorts the gravest objects first. It is never 0.
func (c *objectChange) weight() int {
	if c.isRoutine() {
		return routineWeight
	}
	return 1 + c.rank().order()*int(schemas+1) + int(c.class)
}

// rank is that of the object's gravest change.
func (c *objectChange) rank() rank {
	r := c.ownRank()
	for _, f := range c.fields {
		r.topic = min(r.topic, c.rankOf(f).topic)
	}
	return r
}

// ownRank is where the object is listed for what is neither a loss nor an image.
func (c *objectChange) ownRank() rank {
	r := rank{inert: c.Effect == delta.None, topic: topicOf(actionOf(c.Change))}
	switch {
	case c.Effect == delta.Orphan:
		r.topic = orphans
	case r.topic == removals, c.Effect == delta.Delete:
		r.topic = removals
	case c.Cause == delta.Rerun:
		r.topic = hooks
	case c.Effect == delta.Recreate:
		r.topic = recreations
	case c.Effect == delta.Restart && !c.refused && !slices.ContainsFunc(c.fields, fieldChange.isImage):
		r.topic = restarts
	case c.definition != nil && c.definition.loses() && !r.inert:
		r.topic = losses
	case c.definition != nil:
		r.topic = definitions
	}
	return r
}

func (c *objectChange) rankOf(f fieldChange) rank {
	r := c.ownRank()
	switch {
	case r.topic <= recreations:
	case f.isImage():
		r.topic = newImages
	// What an owner loses shows in the objects that it applies.
	case f.lost && c.class != owners && !r.inert:
		r.topic = losses
	}
	return r
}

// markLosses marks the values that go, but for a list's elements whose place others take.
func markLosses(fields []fieldChange) {
	refilled := map[string]bool{}
	for _, f := range fields {
		if f.Old == nil && len(f.At) > 0 && !f.At.EndsInKey() {
			refilled[f.At[:len(f.At)-1].String()] = true
		}
	}
	for i, f := range fields {
		gone := f.New == nil || f.New.Kind == yamltext.Null
		fields[i].lost = gone && !isEmpty(f.Old) && len(f.At) > 0 && !refilled[f.At[:len(f.At)-1].String()]
	}
}

func isEmpty(n *yamltext.Node) bool {
	return n == nil || n.Value == "" && len(n.Fields)+len(n.Items) == 0
}

// A routine is a sort of change that comes with every release, and says nothing of its own.
type routine string

const (
	versionLabel    routine = "version label"
	checksum        routine = "checksum"
	generatedName   routine = "generated name"
	environmentName routine = "environment name"
	sopsRecord      routine = "SOPS record"
)

// versionLabels leaves out `version`, by which service meshes route.
var versionLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}

var (
	digest = lazyRegexp(`^(sha256:)?[0-9a-f]{16,}$`)
	// sum also matches a short digest, and one in base64.
	sum = lazyRegexp(`^(sha256:)?([0-9a-f]{6,}|[\w+/-]{20,}=*)$`)
)

// routineOf returns "" for a change that may matter.
func routineOf(f fieldChange) routine {
	keys := f.At.Keys()
	// SOPS writes these with every edit, and some of its versions list the kinds of key that are not used. Other recipients may matter.
	if len(keys) == 2 && keys[0] == "sops" && (slices.Contains([]string{"lastmodified", "mac", "version"}, keys[1]) || isEmpty(f.Old) && isEmpty(f.New)) {
		return sopsRecord
	}
	if f.Old == nil || f.New == nil || !f.Old.IsScalar() || !f.New.IsScalar() {
		return ""
	}
	// A claim's template cannot change, not even its labels.
	if len(keys) < 3 || keys[len(keys)-3] != "metadata" || slices.Contains(keys, "volumeClaimTemplates") {
		return ""
	}
	switch in, key := keys[len(keys)-2], strings.ToLower(keys[len(keys)-1]); {
	case in != "labels" && in != "annotations":
		return ""
	case slices.Contains(versionLabels, key):
		return versionLabel
	// Such a key may also be a setting, as is tx-checksum: "off".
	case strings.Contains(key, "checksum") && sum().MatchString(f.New.Value), strings.Contains(key, "hash") && digest().MatchString(f.New.Value):
		return checksum
	default:
		return ""
	}
}

// rehashed reports whether the change gives a generated ConfigMap or Secret a new hash.
func rehashed(c delta.Change) bool {
	return c.Old != nil && c.New != nil && c.Old.ID.Name != c.New.ID.Name && c.Old.Identity() == c.New.Identity()
}

// rehashes has, for each generated name with a new hash, the names that it replaces.
type rehashes map[string][]string

// apply returns a copy of old that has the generated names of next, or nil if that changes nothing.
func (r rehashes) apply(old, next *yamltext.Node) *yamltext.Node {
	successors := map[string]string{}
	next.WalkValues(func(n *yamltext.Node) {
		for _, name := range r[n.Value] {
			successors[name] = n.Value
		}
	})
	if len(successors) == 0 {
		return nil
	}
	var result *yamltext.Node
	renamed := old.Clone()
	renamed.WalkValues(func(n *yamltext.Node) {
		if name, found := successors[n.Value]; found {
			n.Value, result = name, renamed
		}
	})
	return result
}
