package draft

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/worker"
)

// A Report says what a draft covers, as far as that can be built without a remote.
type Report struct {
	Targets, Objects int
	// Remote counts the targets that need a remote.
	Remote int
	// Unfollowed has a line for each object that is not followed, apart from those that Request covers. Failures has one for each target that fails.
	Unfollowed, Failures []string
	// Unread are the kustomizations, charts and files with Flux's or Argo CD's objects that no target reads.
	Unread []string
	// Request asks for the clusters, if the plan needs them.
	Request string
}

// Complete renders a draft, and makes it a plan to keep: with an output, the remotes that its builds ask for, and no setting that it can do without.
func (m Maker) Complete(ctx context.Context, d *Draft) (Report, error) {
	render, err := m.Render(ctx, d, false)
	if err != nil {
		return Report{}, err
	}
	d.Metadata.Name, d.Spec.Output.Git = label(d.Metadata.Name+d.suffix), &v1alpha1.GitOutput{Branch: "rendered" + d.suffix}
	if slices.ContainsFunc(render.Findings, func(f finding.Finding) bool { return f.Code == finding.PlainSecret }) {
		d.note("The repository holds Secrets that are not encrypted, so checks.secrets is Omit: the output leaves them out. Before a cluster syncs it, as with repoint, encrypt them or list them in checks.allowSecrets.")
	} else {
		d.Spec.Checks.Secrets = ""
	}
	for _, prefix := range fleet.MissingRemotes(render.Units) {
		// Another ref of the repository itself needs none.
		if !slices.ContainsFunc(append([]string{d.Spec.Source.URL}, d.Spec.Source.Aliases...), func(own string) bool { return giturl.Same(own, prefix) }) {
			d.Spec.Build.Remotes = append(d.Spec.Build.Remotes, v1alpha1.Remote{Prefix: prefix})
		}
	}
	read := render.Read()
	report := Report{Request: Request(render.Units), Unread: slices.DeleteFunc(slices.Clone(d.found.Landmarks), func(file string) bool { return read[file] })}
	report.Targets, report.Objects = render.Count(fleet.Built)
	for _, u := range render.Units {
		switch {
		case u.Remote != "":
			report.Remote++
		case u.Failure() != nil:
			report.Failures = append(report.Failures, u.Failure().Error())
			if slices.ContainsFunc(d.roots, func(c worker.Candidate) bool { return c.Chart && c.Variant == "" && c.Target.Path == u.ID.Dir }) {
				d.Notes = distinct.Append(d.Notes, "The chart "+u.ID.Dir+" has only its own values. If it is installed with more, give them in its target's helm.values.")
			}
		case u.State == fleet.Unfollowed && !LacksClusters(u):
			report.Unfollowed = append(report.Unfollowed, fmt.Sprintf("%s: %s: %s", u.Cluster, u.ID.Owner(), u.Err))
		}
	}
	return report, nil
}

// LacksClusters reports whether the unit is an ApplicationSet that asked for the clusters and has no Applications.
func LacksClusters(u fleet.Unit) bool {
	return u.IsGap() && u.Remote == "" && u.ID.Kind == follow.ApplicationSet && len(u.Trace.Lookups) > 0
}

// Request asks, once for all the units, for the clusters that ApplicationSets lack. It is empty if none does.
func Request(units []fleet.Unit) string {
	sets, entries, labels := 0, map[string]bool{}, map[string]bool{}
	for _, u := range units {
		if !LacksClusters(u) {
			continue
		}
		sets, entries[u.Cluster] = sets+1, true
		roots, _ := yamltext.ParseObject(u.Lead.Text, limit.Default()) // A worker has read it.
		for _, root := range roots {
			root.Get("spec", "generators").Walk(func(n *yamltext.Node) {
				selector := n.Get("clusters", "selector")
				if pairs := selector.Get("matchLabels"); pairs != nil {
					for _, f := range pairs.Fields {
						labels[f.Key.Value] = true
					}
				}
				for _, expression := range selector.Elements("matchExpressions") {
					labels[expression.Text("key")] = true
				}
			})
		}
	}
	if sets == 0 {
		return ""
	}
	request := fmt.Sprintf("The repository does not say which clusters Argo CD has, so nothing is known of %s in %s. "+
		"List each cluster's name, server and labels in argocd.clusters of the plan that `renderplan init` prints, or let `renderplan init --from-cluster` read them.",
		phrase.Count(sets, "ApplicationSet"), phrase.List(slices.Sorted(maps.Keys(entries)), 10))
	if len(labels) > 0 {
		request += " The sets choose by the labels " + strings.Join(phrase.First(slices.Sorted(maps.Keys(labels)), 12), ", ") + "."
	}
	return request
}
