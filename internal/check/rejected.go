package check

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/apiserver"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/served"
)

// serverRefusals are what the API server itself would answer.
func serverRefusals(c *candidate) (found []finding.Finding) {
	if f, unserved := c.unserved(); unserved {
		return []finding.Finding{f}
	}
	r := c.request()
	problems := c.ask(r)
	if c.owner.FillsData(c.Owned()) {
		problems = slices.DeleteFunc(problems, func(p apiserver.Problem) bool { return strings.HasPrefix(p.Field, "data") })
	}
	for _, p := range problems {
		found = append(found, c.refusal(p))
	}
	if c.owner.ID.Kind != follow.Kustomization || c.owner.Root.Get("spec", "postBuild") != nil || !mentions(c.Object, "${") {
		return found
	}
	// A patch by a root that is not in the tree may give the Kustomization its postBuild.
	r.Literal, r.Old = true, nil
	for _, p := range c.ask(r) {
		if p.Cause <= apiserver.Invalid && !slices.Contains(problems, p) {
			found = append(found, c.finding(finding.Rejected, finding.Warning, p.Field, p.Reason,
				c.owner.String()+" has no postBuild, so it applies ${…} as it is written"))
		}
	}
	return found
}

func (c *candidate) request() apiserver.Request {
	r := apiserver.Request{New: c.root, Namespace: c.place.ID.Namespace, ServerSide: c.owner.ServerSide(c.Owned())}
	if c.updates != nil {
		r.Old = c.updates.root
	}
	return r
}

// ask gives the mildest answer, where several CRDs define the kind.
func (c *candidate) ask(r apiserver.Request) (mildest []apiserver.Problem) {
	if c.definitions == nil {
		return c.recall.judge(c, r)
	}
	asked := false
	for _, r.Definition = range c.definitions {
		if !slices.Contains(r.Definition.Versions(), c.ID.Version) {
			continue
		}
		if problems := c.recall.judge(c, r); !asked || len(problems) < len(mildest) {
			asked, mildest = true, problems
		}
	}
	return mildest
}

func (c *candidate) unserved() (finding.Finding, bool) {
	if c.definitions != nil {
		var versions []string
		for _, d := range c.definitions {
			versions = append(versions, d.Versions()...)
		}
		slices.Sort(versions)
		return c.finding(finding.Rejected, finding.Error, "apiVersion", "its CRD does not serve this version", "use "+some(slices.Compact(versions))),
			!c.borrowed && versions != nil && !slices.Contains(versions, c.ID.Version)
	}
	if p, unserved := apiserver.Unserved(c.ID, c.release); unserved {
		f := c.finding(finding.Rejected, finding.Error, p.Field, p.Reason, didYouMean(p.Meant))
		if p.Cause == apiserver.Unknown {
			f.Severity = finding.Warning
		}
		if p.Meant != "" && p.Field == "apiVersion" {
			f.Remedy = "use " + p.Meant
		}
		return f, true
	}
	// The cluster may have more CRDs of the group than the render.
	meant := apiserver.Meant(c.ID.Kind, c.kindsLike)
	return c.finding(finding.Rejected, finding.Warning, "kind", "no CRD of the render defines this kind", didYouMean(meant)), meant != ""
}

func didYouMean(name string) string {
	if name == "" {
		return ""
	}
	return "did you mean " + name + "?"
}

// refusal weighs a problem by what is known of the owner and the cluster.
func (c *candidate) refusal(p apiserver.Problem) finding.Finding {
	f := c.finding(finding.Rejected, finding.Error, p.Field, p.Reason, didYouMean(p.Meant))
	// Deny is also for fields that the cluster might only drop, and for targets whose cluster is not known.
	doubt := c.borrowed && !c.strict
	switch p.Cause {
	case apiserver.Malformed:
		if c.owner.ID.Kind == follow.Kustomization && strings.HasPrefix(p.Field, "metadata.labels.") {
			f.Remedy = "quote it, or Flux applies the object without any of its labels"
		}
	case apiserver.Invalid:
		doubt = doubt || c.mutated || c.owner.Shares(c.Owned())
	case apiserver.Unmergeable:
		doubt = true
	case apiserver.Unknown:
		doubt = doubt || !c.strict && !c.refusesUnknownFields()
		if c.release > served.Newest && apiserver.Builtin(c.ID) && p.Meant == "" {
			f.Code, f.Severity, f.Remedy = finding.Uncertain, finding.Note, "the cluster is newer than this renderplan, and may know it"
		}
	case apiserver.Immutable:
		f.Code, f.Remedy = finding.Immutable, c.howToReplace()
		if escape := c.escape(p); escape != "" {
			f.Message, doubt = f.Message+" (unless "+printable(escape)+")", true
		}
	case apiserver.Tolerated:
		f.Severity, f.Remedy = finding.Warning, "the cluster keeps the stored value, but could not create the object again"
	case apiserver.Assigned:
		f.Code, f.Severity, f.Remedy = finding.Uncertain, finding.Warning, "compare it with the object in the cluster"
	case apiserver.Undecided:
		f.Code, f.Severity = finding.Uncertain, finding.Warning
	}
	switch {
	case f.Severity != finding.Error:
	case c.incomplete && p.Cause != apiserver.Immutable:
		f.Code, f.Severity, f.Remedy = finding.Uncertain, finding.Warning, "the values that only the cluster has may put that right"
	case doubt:
		f.Severity = finding.Warning
	}
	return f
}

// refusesUnknownFields is false where such a field is only dropped: by the server after a client's merge, and by Flux
// itself, which sends most of Kubernetes' own kinds through their Go types.
func (c *candidate) refusesUnknownFields() bool {
	throughTypes := apiserver.Builtin(c.ID) && !slices.Contains([]string{"Role", "ClusterRole", "CustomResourceDefinition", "APIService"}, c.ID.Kind)
	return c.owner.ServerSide(c.Owned()) && (c.owner.Tool() != follow.Flux || !throughTypes)
}

const fluxForce = "kustomize.toolkit.fluxcd.io/force"

func (c *candidate) howToReplace() string {
	switch {
	case cluster.IsCRD(c.ID):
		return "keep that until the stored objects are migrated"
	case c.ID.Kind == "PersistentVolumeClaim" || c.ID.Kind == "PersistentVolume":
		return "keep the old value, or move the data to a new " + c.ID.Kind
	case c.owner.ID.Kind == follow.Kustomization && strings.EqualFold(c.root.Text("metadata", "annotations", fluxForce), "true"):
		return "Flux ignores " + fluxForce + ": true, so write enabled"
	case c.owner.ID.Kind == follow.Kustomization:
		return "rename the object, or have it recreated by force: true on " + c.owner.String()
	case c.owner.ID.Kind == follow.Application:
		return "rename the object, or have it recreated by the sync options Force=true,Replace=true"
	}
	return "rename the object, or delete it before this is applied"
}

// namespaceRefusals are for an object that needs a namespace, and gets none from its owner.
func namespaceRefusals(c *candidate) []finding.Finding {
	namespaced, known := c.ID.Namespaced()
	switch {
	case c.definitions != nil:
		namespaced = !slices.ContainsFunc(c.definitions, func(d *apiserver.Definition) bool { return !d.Namespaced })
	case known:
		namespaced = namespaced && apiserver.Builtin(c.ID)
	default:
		namespaced = apiserver.Typed(c.ID)
	}
	switch {
	case !namespaced || c.ID.Namespace != "" || c.owner.Namespace != "":
	case c.owner.ID.Kind == follow.Kustomization && c.owner.Root.Text("spec", "targetNamespace") == "":
		return []finding.Finding{c.finding(finding.Rejected, finding.Error, "metadata",
			"it has no namespace, and "+c.owner.String()+" has no targetNamespace", "set one of them")}
	case c.owner.ID.Kind == follow.Application:
		return []finding.Finding{c.finding(finding.Rejected, finding.Warning, "metadata",
			"it has no namespace, and the destination of "+c.owner.String()+" has none", "set one of them")}
	}
	return nil
}
