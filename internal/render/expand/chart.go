package expand

import (
	"path"
	"strconv"

	"sigs.k8s.io/kustomize/api/types"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/render/helm"
)

// A Chart says how a target that is a chart's directory is rendered.
type Chart struct {
	ReleaseName, Namespace string
	// ValuesFiles are relative to the chart's directory, and may lie anywhere in the repository.
	ValuesFiles []string
	// Values is JSON, and wins over the files.
	Values                            []byte
	IncludeCRDs, SkipTests, SkipHooks bool
}

// Chart renders the chart in dir, and returns a directory whose kustomization builds to the result.
func (f *FS) Chart(dir string, c Chart) (buildDir string, err error) {
	s := f.scopeOf(dir)
	if buildDir, err = s.chartTarget(c); err != nil {
		return "", f.failure("chart "+dir, err)
	}
	return buildDir, nil
}

func (s scope) chartTarget(c Chart) (string, error) {
	chart, err := s.loader().Dir(s.dir)
	if err != nil {
		return "", err
	}
	release := helm.Release{
		Name: c.ReleaseName, Namespace: c.Namespace, KubeVersion: s.opts.KubeVersion, APIVersions: s.opts.APIVersions,
		IncludeCRDs: c.IncludeCRDs, SkipTests: c.SkipTests, SkipHooks: c.SkipHooks,
	}
	for _, name := range c.ValuesFiles {
		values, err := s.readValues(name, func(name string) (string, error) { return join(s.dir, name), nil })
		if err != nil {
			return "", err
		}
		release.Values = append(release.Values, values)
	}
	release.Values = append(release.Values, helm.Values{Name: "helm.values", Text: c.Values})
	return s.render(chart, release, vfs.Display(s.dir))
}

func (s scope) loader() *helm.Loader {
	return &helm.Loader{FS: originals{s.FS}, Mounter: s.mounter, Limits: s.opts.Limits, Root: s.root(), Edit: s.Edit}
}

// originals is an FS that rewrites nothing: to a chart, a kustomization.yaml is a file like any other.
type originals struct{ *FS }

func (o originals) ReadFile(name string) ([]byte, error) { return o.original(name) }

// chartKustomization marks a chart's objects as kustomize's Helm generator
// does, so that `namespace:` passes over them. The chart's own text stays as it is.
const chartKustomization = `resources:
- ` + renderedName + `
transformers:
- |
  apiVersion: builtin
  kind: AnnotationsTransformer
  metadata:
    name: ` + markerName + `
  annotations:
    internal.config.kubernetes.io/helm-generated: "true"
  fieldSpecs:
  - path: metadata/annotations
    create: true
`

const (
	renderedName = "rendered.yaml"
	markerName   = "renderplan-helm-marker"
	// componentSuffix names a directory beside a chart's, which holds the chart as a component.
	componentSuffix = "-component"
)

// render returns the directory of a kustomization that holds the rendered chart.
func (s scope) render(chart *helm.Chart, release helm.Release, name string) (string, error) {
	out, err := chart.Render(release, s.opts.Limits)
	if err != nil {
		return "", err
	}
	dir := chartPrefix + strconv.Itoa(len(s.links)+1)
	s.links[dir] = link{written: "chart " + name, from: s.dir, chart: &out}
	s.charts[dir+"/kustomization.yaml"] = []byte(chartKustomization)
	s.charts[dir+"/"+renderedName] = out.Text
	s.charts[dir+componentSuffix+"/kustomization.yaml"] = []byte(
		"apiVersion: " + types.ComponentVersion + "\nkind: Component\nresources:\n- ../" + path.Base(dir) + "\n")
	if out.Second != nil {
		s.seconds[dir+"/"+renderedName] = out.Second
	}
	for _, warning := range out.Warnings {
		s.warnings = append(s.warnings, "chart "+name+": "+warning)
	}
	return dir, nil
}
