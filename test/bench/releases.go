package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"renderplan.dev/renderplan/test/gittest"
	"renderplan.dev/renderplan/test/services"
)

const (
	releaseCount   = 100
	releaseChart   = "app-template.tgz"
	releasesTarget = "{path: cluster, flux: {}}"
	kubeVersion    = "1.34.0"

	// Neither side checks the values against the chart's schema, for which Helm would follow references to the network.
	helmRelease = `---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: flux-system}
spec:
  chart: {spec: {chart: ` + releaseChart + `, sourceRef: {kind: GitRepository, name: flux-system}}}
  install: {disableSchemaValidation: true}
  values: %s
`
)

// releases previews HelmReleases of the chart app-template, with the values that home-ops gives it, beside `helm template` for each.
func (b *bench) releases() error {
	name := fmt.Sprint(releaseCount, " HelmReleases of one chart")
	paths, ok := inCorpus(name, releaseChart, "home-ops")
	if !ok {
		return nil
	}
	helm, err := services.Find(services.Helm)
	if err != nil {
		return err
	}
	template := func(release string, values []byte) (sample, error) {
		cmd := exec.Command(helm, "template", release, paths[0], "--namespace", "flux-system", "--kube-version", kubeVersion, "--skip-schema-validation", "--values", "-")
		cmd.Env, cmd.Stdin = []string{"HOME=" + b.dir}, bytes.NewReader(values)
		return measure(cmd)
	}
	written, err := appTemplateValues(paths[1])
	if err != nil {
		return err
	}
	// The chart may be of another version than home-ops uses.
	var usable [][]byte
	for _, values := range written {
		if _, err = template("trial", values); err == nil {
			usable = append(usable, values)
		}
	}
	if len(usable) == 0 {
		return errors.Join(errors.New("the chart renders with none of the values in home-ops"), err)
	}

	var theirs sample
	var cluster []byte
	for i := range releaseCount {
		release, values := fmt.Sprintf("app%03d", i), usable[i%len(usable)]
		cluster = fmt.Appendf(cluster, helmRelease, release, values)
		s, err := template(release, values)
		if err != nil {
			return err
		}
		theirs.add(s)
	}
	chart, err := os.ReadFile(paths[0])
	if err != nil {
		return err
	}
	files := map[string]string{releaseChart: string(chart), "cluster/all.yaml": string(cluster)}
	dir, err := b.write(files)
	if err != nil {
		return err
	}
	ours, err := median(3, func(int) (sample, error) { return b.render(dir, releasesTarget) })
	if err != nil {
		return err
	}
	objects, err := sameObjects(ours.stdout, append(theirs.stdout, cluster...), nil)
	if err != nil {
		return err
	}
	compareCPU(name, ours, theirs)
	row("  compared", "%d objects, from %d of the %d sets of values in home-ops", objects-releaseCount, len(usable), len(written))
	return b.changeOneRelease(files)
}

// changeOneRelease publishes the files, and again with another image tag in the first release.
func (b *bench) changeOneRelease(files map[string]string) error {
	source, err := b.repo(files)
	if err != nil {
		return err
	}
	publish := func() (sample, error) {
		cmd := exec.Command(b.binary, "publish", "-f", "-", "--json", "--allowed-hosts", "127.0.0.1", "--cache-dir", source.Dir+".cache")
		cmd.Stdin = strings.NewReader(planOf(source.URL, releasesTarget))
		return measure(cmd)
	}
	if _, err := publish(); err != nil {
		return err
	}
	changed := strings.Replace(files["cluster/all.yaml"], `"tag":"`, `"tag":"next-`, 1)
	if _, err := source.Write(gittest.Change{Branch: "main", Message: "Change", Files: map[string]string{"cluster/all.yaml": changed}}); err != nil {
		return err
	}
	s, err := publish()
	if err != nil {
		return err
	}
	var result struct {
		Built   int
		Changed bool
	}
	if err := json.Unmarshal(s.stdout, &result); err != nil || !result.Changed {
		return errors.Join(fmt.Errorf("a changed value published nothing: %s", s.stdout), err)
	}
	row("  one value changed", "%6.2f s of CPU; %d builds, of which one is the directory with the HelmReleases", s.cpuSeconds, result.Built)
	return nil
}

// appTemplateValues returns, as JSON, the values of each HelmRelease of app-template in home-ops.
func appTemplateValues(homeOps string) (all [][]byte, _ error) {
	files, err := filepath.Glob(filepath.Join(homeOps, "kubernetes/apps/*/*/*/helmrelease.yaml"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(text, []byte("/app-template/")) {
			continue
		}
		objects, err := decode(text)
		if err != nil {
			return nil, err
		}
		values, _, _ := unstructured.NestedFieldNoCopy(objects[0].Object, "spec", "values")
		if text, err = json.Marshal(values); err != nil {
			return nil, err
		}
		all = append(all, text)
	}
	return all, nil
}
