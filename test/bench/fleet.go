package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"renderplan.dev/renderplan/test/fleet"
	"renderplan.dev/renderplan/test/gittest"
)

// script is the baseline.
const script = `set -e
git clone -q --depth 1 "$SOURCE" source
git clone -q --depth 1 "$OUTPUT" output
rm -rf output/apps
cd source
ls -d ` + fleet.Overlays + ` | sed 's|^|../output/|' | xargs mkdir -p
ls -d ` + fleet.Overlays + ` | xargs -P "$CORES" -I @ "$KUSTOMIZE" build @ -o ../output/@
cd ../output
git add -A
git -c user.name=script -c user.email=script@example.com commit -qm Render
git push -q origin HEAD:main
`

func (b *bench) baseline(source, output *gittest.Repo) (sample, error) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Env = append(os.Environ(), "SOURCE="+source.URL, "OUTPUT="+output.URL, "KUSTOMIZE="+b.kustomize, fmt.Sprint("CORES=", runtime.NumCPU()))
	var err error
	if cmd.Dir, err = os.MkdirTemp(b.dir, "script"); err != nil {
		return sample{}, err
	}
	return measure(cmd)
}

// publish runs a new CLI process, with a cache that belongs to output, and checks how many targets it built.
func (b *bench) publish(source, output *gittest.Repo, wantBuilt int) (sample, error) {
	cmd := exec.Command(b.binary, "publish", "-f", "-", "--json", "--cache-dir", filepath.Join(b.dir, "cache", filepath.Base(output.Dir)))
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: fleet}
spec:
  source: {url: %q}
  targets: [{path: %q}]
  output: {git: {url: %q, branch: main}}
`, source.URL, fleet.Overlays, output.URL))
	s, err := measure(cmd)
	if err != nil {
		return s, err
	}
	var result struct {
		Built   int
		Changed bool
	}
	if err = json.Unmarshal(s.stdout, &result); err == nil && (result.Built != wantBuilt || result.Changed != (wantBuilt > 0)) {
		err = fmt.Errorf("want %d targets built, got %s", wantBuilt, s.stdout)
	}
	return s, err
}

// cold publishes to a new repository with an empty cache, and returns the last such repository too.
func (b *bench) cold(source *gittest.Repo, apps, runs int) (s sample, output *gittest.Repo, err error) {
	s, err = median(runs, func(int) (sample, error) {
		if output, err = b.repo(nil); err != nil {
			return sample{}, err
		}
		return b.publish(source, output, 3*apps)
	})
	return s, output, err
}

const overlayFile, overlayTag = "apps/app007/overlays/prod/kustomization.yaml", "1.7.4"

// change is the median of several runs, each after a commit that adds another digit to the text old in a file.
func (b *bench) change(source, output *gittest.Repo, file, text, old string, built int) (sample, error) {
	return median(9, func(i int) (sample, error) {
		edited := strings.Replace(text, old, fmt.Sprint(old, i), 1)
		if _, err := source.Write(gittest.Change{Branch: "main", Message: "Change", Files: map[string]string{file: edited}}); err != nil {
			return sample{}, err
		}
		return b.publish(source, output, built)
	})
}

func (b *bench) fleet() error {
	const apps = 200
	files := fleet.Files(apps)
	source, err := b.repo(files)
	if err != nil {
		return err
	}
	scriptOutput, err := b.repo(nil)
	if err != nil {
		return err
	}
	theirs, err := b.baseline(source, scriptOutput)
	if err != nil {
		return err
	}
	ours, output, err := b.cold(source, apps, 3)
	if err != nil {
		return err
	}
	compare("Cold, 600 overlays", ours, theirs)

	change := func(file, old string, built int) (sample, error) {
		return b.change(source, output, file, files[file], old, built)
	}
	if ours, err = change(overlayFile, overlayTag, 1); err != nil {
		return err
	}
	if theirs, err = b.baseline(source, scriptOutput); err != nil {
		return err
	}
	compare("One overlay file changed (1 build)", ours, theirs)
	if ours, err = change("apps/app008/base/service.yaml", "port: 80", 3); err != nil {
		return err
	}
	row("One base changed (3 builds)", "%6.2f s", ours.seconds)
	if ours, err = change("README.md", "", 0); err == nil {
		row("An unrelated file changed (0 builds)", "%6.2f s", ours.seconds)
	}
	return err
}

func compare(name string, ours, theirs sample) {
	row(name, "%6.2f s, baseline %6.2f s: %5.1f times as fast", ours.seconds, theirs.seconds, theirs.seconds/ours.seconds)
}

// A fleetRun is a fleet that has been published cold, and then again after one changed file.
type fleetRun struct {
	source     *gittest.Repo
	cold, warm sample
}

func (b *bench) runFleet(apps int) (r fleetRun, err error) {
	files := fleet.Files(apps)
	if r.source, err = b.repo(files); err != nil {
		return r, err
	}
	var output *gittest.Repo
	if r.cold, output, err = b.cold(r.source, apps, 1); err == nil {
		r.warm, err = b.change(r.source, output, overlayFile, files[overlayFile], overlayTag, 1)
	}
	return r, err
}

// flat shows how the cost of one changed file grows with the fleet.
func (b *bench) flat() error {
	var first sample
	for i, apps := range []int{100, 1000, 10000} {
		r, err := b.runFleet(apps)
		if err != nil {
			return err
		}
		if i == 0 {
			first = r.warm
		}
		row(fmt.Sprintf("One changed file, %d overlays", 3*apps), "%6.2f s, %.2f s of CPU: %.2f times that of 300; cold %.1f s and %d MiB",
			r.warm.seconds, r.warm.cpuSeconds, r.warm.cpuSeconds/first.cpuSeconds, r.cold.seconds, r.cold.peakMiB)
	}
	return nil
}

// scale runs the script once, as it does the same work whatever has changed.
func (b *bench) scale() error {
	r, err := b.runFleet(2000)
	if err != nil {
		return err
	}
	output, err := b.repo(nil)
	if err != nil {
		return err
	}
	theirs, err := b.baseline(r.source, output)
	if err == nil {
		compare("Cold, 6,000 overlays", r.cold, theirs)
		compare("One changed file, 6,000 overlays", r.warm, theirs)
	}
	return err
}
