package guards

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/gittest"
)

const (
	underOut = "path: out"
	ownLock  = "out/.renderplan/team.shop.lock"
)

// neighbours are other people's files on the output branch.
func neighbours() files {
	return files{"README.md": "Hello\n", "other/kept.yaml": configMap("kept"), "out-2/kept.yaml": configMap("kept")}
}

func newNeighbourhood(t *testing.T, source files) *site {
	t.Helper()
	s := newSite(t, source)
	s.output.Commit(t, outputBranch, "Add files", neighbours())
	return s
}

// confined expects a sound repository in which nothing outside the directory out has changed. It returns what is inside.
func (s *site) confined() files {
	s.t.Helper()
	s.output.Git(s.t, "fsck", "--strict")
	inside, outside := files{}, files{}
	for name, text := range s.published() {
		if strings.HasPrefix(name, "out/") {
			inside[name] = text
		} else {
			outside[name] = text
		}
	}
	if diff := gocmp.Diff(neighbours(), outside); diff != "" {
		s.t.Errorf("outside the output path:\n%s", diff)
	}
	return inside
}

func TestObjectNamesStayInTheirDirectory(t *testing.T) {
	var objects []string
	for _, odd := range []string{"../../other/kept", "/README.md", `..\..\x`, "..", ".git", ".renderplan/a.b.lock", "a\n../../README.md", "a\x00b", strings.Repeat("é", 300)} {
		objects = append(objects,
			configMap(fmt.Sprintf("%q", odd)),
			configMap("c")+fmt.Sprintf("  namespace: %q\n", odd),
			fmt.Sprintf("apiVersion: v1\nkind: %q\nmetadata: {name: c}\n", odd))
	}
	s := newNeighbourhood(t, files{"app/objects.yaml": strings.Join(objects, "---\n")})
	s.publish(plan{targets: "{path: app, plain: true}", git: underOut}).succeeds()
	inside := s.confined()
	delete(inside, ownLock)
	for name := range inside {
		if path.Dir(name) != "out/app" {
			t.Errorf("an object went to %q", name)
		}
	}
	if len(inside) != len(objects) {
		t.Errorf("%d objects gave %d files", len(objects), len(inside))
	}
}

func TestIntoAndPathCannotLeave(t *testing.T) {
	s := newNeighbourhood(t, app(configMap("c")))
	refused := func(reason fault.Reason, cause string, intos ...string) {
		for _, into := range intos {
			s.publish(plan{targets: fmt.Sprintf("{path: app, into: %q}", into), git: underOut}).refuses(reason, cause)
		}
	}
	refused(fault.InvalidPlan, "must not lead out", "..", "../other", "a/../../other", "/../other")
	refused(fault.InvalidPlan, "backslash", `..\other`)
	refused(fault.InvalidPlan, "must not contain `.git`", ".git/hooks", ".GIT")
	refused(fault.InvalidPlan, "control character", "a\n../README.md")
	refused(fault.InvalidTarget, "Git's own directory", "git~1", ".git.", ".g\u200cit")
	refused(fault.InvalidTarget, "holds the lock files", ".renderplan")
	for _, dir := range []string{"..", "out/../..", ".git", ".renderplan"} {
		s.publish(plan{git: fmt.Sprintf("path: %q", dir)}).refuses(fault.InvalidPlan, "path")
	}
	if inside := s.confined(); len(inside) > 0 {
		t.Errorf("refused plans wrote %q", inside)
	}
	s.publish(plan{targets: "{path: app, into: /other}", git: underOut}).succeeds()
	if inside := s.confined(); inside["out/other/configmap_c.yaml"] == "" {
		t.Errorf("an absolute `into` is not under the output path: %q", inside)
	}
}

func TestOddDirectoriesCannotLeave(t *testing.T) {
	t.Parallel()
	// The wildcard takes what follows the x.
	for name, admitted := range map[string]bool{
		"x..": false, "x.git": false, "x.renderplan": false, `x..\other`: false, "xa\n..": false, "x ..": false,
		"x-rf": true, "xa b": true, "x$1": true, "x*": true, "x...": true, "x日本語": true, "x#a": true,
	} {
		t.Run(name, func(t *testing.T) {
			s := newNeighbourhood(t, files{name + "/kept.yaml": configMap("c")})
			p := plan{targets: "{path: x*, plain: true, into: $1}", git: underOut}
			r := s.publish(p)
			inside := s.confined()
			if !admitted {
				r.refuses(fault.InvalidTarget)
				return
			}
			if r.succeeds(); inside["out/"+name[1:]+"/configmap_c.yaml"] != configMap("c") {
				t.Errorf("published %q", inside)
			}
			if s.publish(p, "--no-cache").succeeds().report().Changed {
				t.Error("the lock file does not give the directory back")
			}
		})
	}
}

func TestEditedLockFileDeletesNothingOutside(t *testing.T) {
	s := newNeighbourhood(t, app(configMap("c")))
	p := plan{git: underOut, spec: "checks: {deletions: Allow}"}
	s.publish(p).succeeds()
	lock := s.published()[ownLock]
	for _, entry := range []string{"../README.md", "/README.md", "app/../../other/kept.yaml", "../out-2/kept.yaml", `..\README.md`, "..", ".", ".git/config"} {
		s.output.Commit(t, outputBranch, "Edit the lock file", files{ownLock: lock + "file " + entry + "\n"})
		s.publish(p).refuses(fault.OwnershipConflict, ownLock)
		s.confined()
	}
}

func TestEditedLockFileTakesNothingOfAnotherPlan(t *testing.T) {
	s := newNeighbourhood(t, app(configMap("c")))
	p := plan{git: underOut, spec: "checks: {deletions: Allow}"}
	s.publish(p).succeeds()
	s.publish(plan{name: "second", git: "path: out/second"}).succeeds()
	before := s.confined()
	s.output.Commit(t, outputBranch, "Edit the lock file", files{ownLock: before[ownLock] + "file second\nfile second/app/configmap_c.yaml\n"})
	s.publish(p).succeeds()
	if diff := gocmp.Diff(before, s.confined()); diff != "" {
		t.Error(diff)
	}
}

func TestLinksOnTheBranchAreNotFollowed(t *testing.T) {
	t.Parallel()
	for link, target := range (files{
		"out": "other", "out/app": "../other", "out/app/configmap_kept.yaml": "../../other/kept.yaml",
		"out/.renderplan": "../other", ownLock: "../../README.md",
	}) {
		t.Run(link, func(t *testing.T) {
			s := newNeighbourhood(t, app(configMap("kept")+"data: {a: b}\n"))
			tip := s.output.Apply(t, gittest.Change{Branch: outputBranch, Message: "Add a link", Symlinks: files{link: target}})
			s.publish(plan{git: underOut + ", adopt: true"}).refuses(fault.OwnershipConflict, link, "link")
			if s.output.Tip(outputBranch) != tip {
				t.Error("the branch moved")
			}
		})
	}
}

func TestLockEntryBehindALinkIsNotDeleted(t *testing.T) {
	s := newNeighbourhood(t, app(configMap("c")))
	p := plan{git: underOut, spec: "checks: {deletions: Allow}"}
	s.publish(p).succeeds()
	s.output.Apply(t, gittest.Change{
		Branch: outputBranch, Message: "Add a link", Symlinks: files{"out/link": "../other"},
		Files: files{ownLock: s.published()[ownLock] + "file link/kept.yaml\n"},
	})
	s.publish(p).succeeds()
	s.confined()
}

func TestOutputDirectoryOnDiskIsNotLeft(t *testing.T) {
	s := newSite(t, app(configMap("c")))
	render := func() result { return s.run(s.text(plan{}), "render", "-f", "-", "-o", "out") }
	s.write(files{"other/kept.yaml": "kept", ownLock: "renderplan-lock v1\n../other/kept.yaml\n"})
	render().fails("team.shop.lock", "not a plain relative path")

	must(t, os.Symlink("../other", filepath.Join(s.home, "out/link")))
	s.write(files{ownLock: "renderplan-lock v1\nlink/kept.yaml\n"})
	render().succeeds()

	s.write(files{ownLock: "renderplan-lock v1\n"})
	must(t, os.RemoveAll(filepath.Join(s.home, "out/app")))
	must(t, os.Symlink("../other", filepath.Join(s.home, "out/app")))
	render().fails("app is a symbolic link")
	if left, _ := os.ReadDir(filepath.Join(s.home, "other")); len(left) != 1 || left[0].Name() != "kept.yaml" {
		t.Errorf("the directory beside the output holds %v", left)
	}
}

func TestBuildsReadOnlyTheRepository(t *testing.T) {
	t.Parallel()
	const private = "private-to-this-machine"
	outside := filepath.Join(t.TempDir(), "private.yaml")
	must(t, os.WriteFile(outside, []byte(configMap(private)), 0o600))
	climbing := strings.Repeat("../", 30) + outside[1:]
	generator := func(file string) files {
		return app(widget, fmt.Sprintf("configMapGenerator: [{name: c, files: [%q]}]", file))
	}
	for name, c := range map[string]struct {
		source, links files
		targets       string
		// These two are set if the refusal is not about the repository.
		reason fault.Reason
		want   string
	}{
		"an absolute resource":   {source: files{"app/kustomization.yaml": "resources: [" + outside + "]"}},
		"a climbing resource":    {source: files{"app/kustomization.yaml": "resources: [" + climbing + "]"}},
		"a file URL":             {source: files{"app/kustomization.yaml": "resources: ['file://" + outside + "']"}, reason: fault.RemoteNotAllowed, want: "permitted prefix"},
		"an absolute input":      {source: generator(outside)},
		"a climbing input":       {source: generator(climbing)},
		"an absolute link":       {source: generator("link"), links: files{"app/link": outside}},
		"a climbing link":        {source: generator("link"), links: files{"app/link": climbing}},
		"a link in plain":        {links: files{"app/link.yaml": outside}, targets: "{path: app, plain: true}"},
		"a link as a target":     {links: files{"app": filepath.Dir(outside)}, targets: "{path: app, plain: true}"},
		"a link in a chart":      {source: chart(widget), links: files{"app/templates/link.yaml": outside}},
		"a chart's values":       {source: chart(widget), targets: "{path: app, helm: {valuesFiles: [" + climbing + "]}}"},
		"a chart's environment":  {source: chart(configMap(`{{ env "HOME" }}`)), reason: fault.BuildFailed, want: "not defined"},
		"a function that is run": {source: app(widget, fmt.Sprintf("generators: [%q]", widget+"  annotations:\n    config.kubernetes.io/function: 'exec: {path: "+outside+"}'\n")), reason: fault.BuildFailed, want: "plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			source := files{"README.md": ""}
			maps.Copy(source, c.source)
			s := newSite(t, source)
			s.source.Apply(t, gittest.Change{Branch: "main", Message: "Add links", Symlinks: c.links})
			s.publish(plan{targets: c.targets, spec: "build: {loadRestrictor: None}"}).
				refuses(cmp.Or(c.reason, fault.UnsupportedSource), cmp.Or(c.want, "the repository")).hides(private)
		})
	}
}

func TestAChartsSchemaReadsNoFile(t *testing.T) {
	outside, source := filepath.Join(t.TempDir(), "schema.json"), chart(widget)
	must(t, os.WriteFile(outside, []byte(`{"required": ["private"]}`), 0o600))
	source["app/values.schema.json"] = fmt.Sprintf(`{"$ref": "file://%s"}`, outside)
	newSite(t, source).publish(plan{}).succeeds().hides("private")
}
