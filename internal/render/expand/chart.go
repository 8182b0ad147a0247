package expand

import (
	"path"
	"strconv"

	"sigs.k8s.io/kustomize/api/types"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/helm"
)

func (s scope) loader() *helm.Loader {
	return &helm.Loader{FS: originals{s.FS}, Mounter: s.mounter, Limits: s.opts.Limits, Root: s.root(), Edit: s.Edit}
}

// originals is an FS that rewrites nothing: to a chart, a kustomization.yaml is a file like any other.
type originals struct{ *FS }

func (o originals) ReadFile(name string) ([]byte, error) { return o.original(name) }

// chartKustomization marks a chart's objects as kustomize's Helm generator does, so that
// `namespace:` passes over them. Before that it gives them the namespace, if there is one and they have none.
func chartKustomization(namespace string) []byte {
	text := "resources:\n- " + renderedName + "\ntransformers:\n"
	if namespace != "" {
		text += `- |
  apiVersion: builtin
  kind: NamespaceTransformer
  metadata:
    name: ` + markerName + `
    namespace: ` + string(yamltext.NewString(namespace).JSON()) + `
  unsetOnly: true
  setRoleBindingSubjects: none
`
	}
	return []byte(text + `- |
  apiVersion: builtin
  kind: AnnotationsTransformer
  metadata:
    name: ` + markerName + `
  annotations:
    internal.config.kubernetes.io/helm-generated: "true"
  fieldSpecs:
  - path: metadata/annotations
    create: true
`)
}

const (
	renderedName = "rendered.yaml"
	markerName   = "renderplan-helm-marker"
	// componentSuffix names a directory beside a chart's, which has the chart as a component.
	componentSuffix = "-component"
)

// mountChart returns the directory of a kustomization that has a chart's output.
func (s scope) mountChart(name, namespace string, out helm.Output) string {
	s.generated = append(s.generated, generated{name: name, namespace: namespace, templates: out.Templates()})
	if !s.opts.SetNamespace {
		namespace = ""
	}
	dir := chartPrefix + strconv.Itoa(len(s.links)+1)
	s.links[dir] = link{written: "chart " + name, from: s.dir, chart: &out}
	s.charts[dir+"/kustomization.yaml"] = chartKustomization(namespace)
	s.charts[dir+"/"+renderedName] = out.Text
	s.charts[dir+componentSuffix+"/kustomization.yaml"] = []byte(
		"apiVersion: " + types.ComponentVersion + "\nkind: Component\nresources:\n- ../" + path.Base(dir) + "\n")
	if out.Second != nil {
		s.seconds[dir+"/"+renderedName] = out.Second
	}
	s.warn(name, out.Warnings...)
	return dir
}
