package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/git/local"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
)

// noteUnpushed tells someone who stands in a clone of the plan's source that its edits were not rendered.
func (f *planFlags) noteUnpushed(cmd *cobra.Command, p *plan.Plan, revision string) {
	ctx := cmd.Context()
	repo, err := local.Open(ctx, ".")
	// The edits are measured against a branch.
	if err != nil || p.Ref.Tag+p.Ref.SemVer+p.Ref.Commit != "" {
		return
	}
	origin := repo.Origin(ctx)
	if !slices.ContainsFunc(p.SourceURLs(), func(url string) bool { return giturl.Same(url, origin) }) {
		return
	}
	files := slices.DeleteFunc(edited(ctx, repo.Root, cmp.Or(p.Ref.Branch, repo.Branches(ctx, "").Default)), func(file string) bool {
		return slices.ContainsFunc(f.files, func(name string) bool { own, _ := repo.Path(name); return own == file })
	})
	if len(files) == 0 {
		return
	}
	remedy := "Push them first."
	if cmd.Flags().Lookup("source") != nil {
		remedy = "Add --source . at the top of the clone to render them."
	}
	say(cmd.ErrOrStderr(), "note: the pushed source %s was rendered, without your edits to %s. %s", revision, phrase.List(files, 3), remedy)
}

// howToSkip gives the lines that let a plan go on without the objects whose remotes are out of reach.
func howToSkip(unfetched []manifest.UnitID) string {
	var groups []manifest.ID
	names := map[manifest.ID][]string{}
	for _, id := range unfetched {
		group := manifest.ID{Kind: id.Kind, Namespace: id.Namespace}
		groups, names[group] = distinct.Append(groups, group), distinct.Append(names[group], regexp.QuoteMeta(id.Name))
	}
	lines := map[follow.Tool][]string{}
	for _, g := range groups {
		tool := follow.ToolOfKind(g.Kind)
		lines[tool] = append(lines[tool], fmt.Sprintf("\n      - {kind: %s, namespace: '%s', name: '%s'}", g.Kind, g.Namespace, strings.Join(names[g], "|")))
	}
	text := "A remote's credentials and mirror belong in spec.build.remotes. To go on without what these objects apply, add `skip` to `flux` or `argocd` in the plan's targets:"
	for _, tool := range slices.Sorted(maps.Keys(lines)) {
		text += fmt.Sprintf("\n    %s:\n      skip:%s", tool, strings.Join(lines[tool], ""))
	}
	return text
}
