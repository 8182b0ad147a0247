//go:build linux

package faults

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// A scene is a source of numbered versions, and an output branch and a registry
// that are audited when the test ends.
type scene struct {
	t         *testing.T
	namespace string
	wire

	git            *gittest.Server
	source, output *gittest.Repo
	branch         string // of the output
	registry       *registry

	// render gives a version's files, and directories are the lock file's lines for them.
	render      func(version int) map[string]string
	directories string
	// unaudited is a file that the test checks by itself.
	unaudited string

	version  int
	versions map[string]int // by source commit
	audited  int            // entries of the output's reflog
	history  map[string][]int
}

var names atomic.Int64

func uniqueName() string { return "faults-" + strconv.FormatInt(names.Add(1), 10) }

func newScene(t *testing.T) *scene {
	t.Helper()
	s := newSourceScene(t)
	s.output, s.branch = s.git.Repo(t, "output"), "rendered"
	s.output.Git(t, "config", "core.logAllRefUpdates", "always")
	return s
}

// newSourceScene has plans publish to the branch that they read.
func newSourceScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{t: t, namespace: uniqueName(), git: gittest.NewServer(t), versions: map[string]int{}, history: map[string][]int{}}
	s.render, s.directories = render, "directory cart source apps/cart\ndirectory stable source apps/stable\ndirectory web source apps/web\n"
	s.source = s.git.Repo(t, "source")
	s.source.Git(t, "config", "core.logAllRefUpdates", "always")
	s.output, s.branch = s.source, "main"
	s.git.Intercept(s.serveGit)
	s.registry = newRegistry(t, &s.wire)
	t.Cleanup(func() {
		s.audit()
		s.auditRegistry()
	})
	return s
}

// The targets. Every version changes two of them, and leaves the third to the cache.
const allTargets, changedTargets = 3, 2

// objects returns a version's ConfigMaps as "target/name". One of a target's is
// renamed by every version, so that a render both writes and removes files.
func objects(version int) map[string]string {
	texts := map[string]string{}
	add := func(target, name string, value int) {
		texts[target+"/"+name] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: shop\ndata:\n  version: \"%d\" # of the source\n", name, value)
	}
	for _, target := range []string{"cart", "web"} {
		add(target, target, version)
		add(target, fmt.Sprintf("%s-%d", target, version), version)
	}
	add("stable", "stable", 0)
	return texts
}

const renderedPrefix = "shop_configmap_"

// render is what a version must give, worked out without the product.
func render(version int) map[string]string {
	files := map[string]string{}
	for object, text := range objects(version) {
		files[path.Dir(object)+"/"+renderedPrefix+path.Base(object)+".yaml"] = text
	}
	return files
}

// advance commits the next version to the source.
func (s *scene) advance() (commit string) {
	s.t.Helper()
	s.version++
	files := map[string]string{"VERSION": strconv.Itoa(s.version)}
	for object, text := range objects(s.version) {
		files["apps/"+object+".yaml"] = text
		kustomization := "apps/" + path.Dir(object) + "/kustomization.yaml"
		files[kustomization] = "resources:\n" + strings.TrimPrefix(files[kustomization], "resources:\n") + "- " + path.Base(object) + ".yaml\n"
	}
	commit = s.write(s.source, gittest.Change{Branch: "main", Message: "Version " + files["VERSION"], Files: files, Remove: []string{"apps"}})
	s.versions[commit] = s.version
	return commit
}

// intrude commits someone else's files to the output branch, one of them among the plan's.
func (s *scene) intrude(plan string) (commit string) {
	s.t.Helper()
	name := uniqueName()
	files := map[string]string{"README.md": name, outputDir(plan) + "/web/" + name + ".md": name}
	return s.write(s.output, gittest.Change{Branch: s.branch, Message: "Add notes", Files: files})
}

// write tries again if a push comes between.
func (s *scene) write(repo *gittest.Repo, change gittest.Change) (commit string) {
	s.t.Helper()
	cluster.Eventually(s.t, func() (err error) {
		commit, err = repo.Write(change)
		return err
	})
	return commit
}

// reset points a branch at commit, or deletes it for "".
func (s *scene) reset(repo *gittest.Repo, branch, commit string) {
	s.t.Helper()
	if commit != "" {
		repo.Git(s.t, "update-ref", "refs/heads/"+branch, commit)
		return
	}
	s.audit() // The reflog goes with its branch.
	repo.Git(s.t, "update-ref", "-d", "refs/heads/"+branch)
	if repo == s.output {
		s.audited = 0
	}
}

// prune makes the server forget every commit that no branch leads to.
func (s *scene) prune() {
	s.t.Helper()
	s.audit()
	for _, repo := range []*gittest.Repo{s.source, s.output} {
		must(s.t, os.RemoveAll(filepath.Join(repo.Dir, "logs")))
		repo.Git(s.t, "prune", "--expire=now")
	}
	s.audited = 0
}

func outputDir(plan string) string { return "out/" + plan }

// An option changes a plan before it is used.
type option func(*scene, *v1alpha1.RenderPlanSpec)

// plan has no deletion gate, which could hide a render that lacks files, and
// an interval so long that only a retry can bring it back from a failure.
func (s *scene) plan(name string, options ...option) *v1alpha1.RenderPlan {
	rp := &v1alpha1.RenderPlan{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RenderPlan"},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
		Spec: v1alpha1.RenderPlanSpec{
			Interval: &metav1.Duration{Duration: time.Hour},
			Source:   v1alpha1.Source{URL: s.source.URL, Ref: &v1alpha1.GitRef{Branch: "main"}},
			Targets:  []v1alpha1.Target{{Path: "apps/*", Into: "$1"}},
			Checks:   v1alpha1.Checks{Deletions: v1alpha1.DeletionsAllow},
			Output:   v1alpha1.Output{Git: &v1alpha1.GitOutput{URL: s.output.URL, Branch: s.branch, Path: outputDir(name)}},
		},
	}
	for _, change := range options {
		change(s, &rp.Spec)
	}
	return rp
}

func withRegistry(s *scene, spec *v1alpha1.RenderPlanSpec) {
	spec.Output.OCI = &v1alpha1.OCIOutput{URL: s.registry.url(), Insecure: true}
}

func polling(_ *scene, spec *v1alpha1.RenderPlanSpec) { spec.Interval.Duration = time.Second }

func timeout(d time.Duration) option {
	return func(_ *scene, spec *v1alpha1.RenderPlanSpec) { spec.Timeout = &metav1.Duration{Duration: d} }
}
