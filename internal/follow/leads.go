package follow

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/selector"
)

// BootstrapName is the name and the namespace of the source and the Kustomization that `flux bootstrap` creates.
const BootstrapName = "flux-system"

// Rules are compiled Settings.
type Rules struct {
	tool Tool
	skip []*selector.Selector
	// urls are those of the plan's repository.
	urls     []string
	repoints bool
	// freezes is set under repoint if the entry has change filters.
	freezes bool
}

// Compile checks the selectors of the target at the given path.
func (s *Settings) Compile(at *field.Path) (Rules, error) {
	skip, err := selector.CompileEach(s.skip(), at.Child(string(s.Tool()), "skip"), selector.Compile)
	return Rules{tool: s.Tool(), skip: skip, urls: s.URLs, repoints: s.Output != nil, freezes: s.Output != nil && len(s.Output.ChangeFilters) > 0}, err
}

// Skips reports whether the plan says not to follow o, which is applied in namespace if it names none.
func (r Rules) Skips(namespace string, o *manifest.Object) bool {
	return slices.ContainsFunc(r.skip, func(s *selector.Selector) bool { return s.MatchesIn(namespace, o) })
}

// Note adds o to the outcome's leads, or to its skipped or unfollowed objects, if it leads on.
// from is the lead whose build gave o, and nil for the entry.
func (r Rules) Note(outcome *Outcome, from *Lead, o *manifest.Object, text []byte, index int) {
	id := o.ID()
	k := kindOf(id)
	id.Namespace = cmp.Or(id.Namespace, outcome.Namespace, defaultNamespaces[k.tool])
	if k.tool == "" {
		return
	}
	var spec []byte
	if n := o.Root.Get("spec"); n != nil {
		// Unlike the node's own JSON, this has its keys sorted. Only an infinity fails, which no cluster accepts.
		spec, _ = json.Marshal(n.Interface())
	}
	lead := Lead{ID: id, Text: text, Spec: fmt.Sprintf("%x", sha256.Sum256(spec)), Reach: ReachOf(id, o.Root.Get("spec"), r.urls), Index: index}
	madeInCluster := from != nil && (from.Unsynced || IsPreview(from.ID) && index != Generated)
	lead.Spoke, lead.Unsynced = outcome.Spoke, r.repoints && (madeInCluster || outcome.Spoke != "" || outcome.Incomplete)
	if r.freezes {
		lead.History = o.History
	}
	if r.Skips(id.Namespace, o) {
		outcome.Skipped = append(outcome.Skipped, lead)
		return
	}
	var reason string
	switch {
	case k.tool != r.tool:
		reason = fmt.Sprintf("its target has `%s`, and only a target with `%s` follows it", r.tool, k.tool)
	case outcome.OtherCluster:
		reason = fmt.Sprintf("it is applied to another cluster by %s", from.ID)
	case len(validation.IsDNS1123Label(id.Namespace))+len(validation.IsDNS1123Subdomain(id.Name)) > 0:
		reason = "its name or namespace is not one that a cluster accepts, or holds a variable that only the cluster has"
	}
	if reason != "" {
		outcome.Unfollowed = append(outcome.Unfollowed, Unfollowed{ID: id, Reason: reason, Lead: &lead})
		return
	}
	outcome.Leads = append(outcome.Leads, lead)
}

// defaultNamespaces are where each tool is installed unless its user chooses otherwise.
var defaultNamespaces = map[Tool]string{Flux: BootstrapName, ArgoCD: "argocd"}

// NotExpanded is the warning for a plan whose output holds objects that lead on, given their counts, in targets that do not follow.
func NotExpanded(counts map[Tool]int) string {
	var found, remedies []string
	for _, tool := range []struct {
		Tool
		name string
	}{{Flux, "Flux"}, {ArgoCD, "Argo CD"}} {
		if n := counts[tool.Tool]; n > 0 {
			found, remedies = append(found, fmt.Sprintf("%d of %s", n, tool.name)), append(remedies, fmt.Sprintf("`%s: {}`", tool.Tool))
		}
	}
	if found == nil {
		return ""
	}
	return fmt.Sprintf("the output holds objects that apply further objects (%s), and these are not expanded: to follow them, "+
		"make the cluster's entry directory a target with %s; `renderplan init` prints such a plan", strings.Join(found, " and "), strings.Join(remedies, " or "))
}
