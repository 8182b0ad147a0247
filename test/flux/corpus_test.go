package flux

import (
	"path/filepath"
	"testing"

	"renderplan.dev/renderplan/test/services"
)

// fleet is a project with an unedited tree of the corpus. Its charts are on public hosts, so no HelmRelease is followed.
func fleet(t *testing.T, name, entry, skip string) *project {
	t.Helper()
	corpus, _ := services.Corpus(t)
	p := newProject(t).commit(t, readTree(t, filepath.Join(corpus, name)))
	p.entry, p.flux = entry, "skip: [{kind: HelmRelease}"+skip+"]"
	return p
}

func TestCorpusEqualsFluxBuild(t *testing.T) {
	t.Parallel()
	const remote = ", {kind: Kustomization, name: kyverno-controller|dev-team}"
	for _, c := range []struct{ tree, entry, skip string }{
		{"home-ops", "kubernetes/flux/cluster", ""},
		{"flux2-kustomize-helm-example", "clusters/staging", ""},
		{"flux2-kustomize-helm-example", "clusters/production", ""},
		{"flux2-multi-tenancy", "clusters/staging", remote},
		{"flux2-multi-tenancy", "clusters/production", remote},
	} {
		t.Run(c.tree+"/"+c.entry, func(t *testing.T) {
			t.Parallel()
			p := fleet(t, c.tree, c.entry, c.skip)
			r := p.publish(t)
			dir := writeTree(t, p.tree)
			// The example's two ExternalArtifacts are copies of these directories.
			sources := map[string]string{"flux-system": dir, "apps": filepath.Join(dir, "apps"), "infrastructure": filepath.Join(dir, "infrastructure")}
			count := p.wantPublished(t, cluster{sources: sources}.sync(t, kustomization("root", c.entry)))
			t.Logf("%d objects in %d directories; warnings: %q", count, r.Targets, r.Warnings)
			if r.Unfollowed > 0 {
				t.Errorf("%d objects are not followed", r.Unfollowed)
			}
		})
	}
}
