package expand

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/helm"
)

// A link remembers what a virtual directory or a floating file stands for.
type link struct {
	written  string // as the user wrote it
	from     string // the directory of the kustomization that names it; "" for a floating file
	checkout *checkout
	chart    *helm.Output
}

// display replaces the virtual name in a message, as an absolute path and as a relative one.
func (l link) display(message, name string) string {
	base := path.Base(name)
	if !strings.Contains(message, base) {
		return message
	}
	pattern, shown := `[^\s'"]*`+regexp.QuoteMeta(base), redact(l.written)
	switch {
	case l.chart != nil:
		message = l.locateInTemplates(message, base)
		pattern, shown = `[^\s'"]*/`+base+`\b(`+componentSuffix+`)?(/`+renderedName+`)?`, l.written
	case l.checkout != nil && l.checkout.remote != nil:
		pattern, shown = `[^\s'"]*/`+base+`\b`, redact(l.checkout.remote.repo)+"/"
	case l.checkout != nil:
		pattern, shown = `[^\s'"]*/`+base+`\b`, vfs.Source
	}
	return regexp.MustCompile(pattern).ReplaceAllLiteralString(message, shown)
}

// locateInTemplates replaces a line of the chart's whole output by the template that gave it.
func (l link) locateInTemplates(message, base string) string {
	location := regexp.MustCompile(`[^\s'"]*/` + base + `/` + renderedName + `:\d+`)
	return location.ReplaceAllStringFunc(message, func(match string) string {
		line, _ := strconv.Atoi(match[strings.LastIndexByte(match, ':')+1:])
		template, line := l.chart.Locate(line)
		return fmt.Sprintf("%s: %s, line %d of the rendered object", l.written, template, line)
	})
}

const (
	originKey          = "config.kubernetes.io/origin"
	transformationsKey = "alpha.config.kubernetes.io/transformations"
)

// RestoreOrigins rewrites the annotations that `buildMetadata` asks for, in the
// objects built from dir, to name URLs and charts in place of virtual paths.
func (f *FS) RestoreOrigins(dir string, objects []*manifest.Object) {
	if len(f.links) == 0 {
		return
	}
	if info, err := f.Stat(dir); err == nil {
		dir = info.Path
	}
	for _, object := range objects {
		annotations := object.Root.Get("metadata", "annotations")
		var origin resource.Origin
		if n := annotations.Get(originKey); n != nil && kyaml.Unmarshal([]byte(n.Value), &origin) == nil {
			setYAML(n, f.restore(dir, origin))
		}
		var steps []resource.Origin
		if n := annotations.Get(transformationsKey); n != nil && kyaml.Unmarshal([]byte(n.Value), &steps) == nil {
			steps = slices.DeleteFunc(steps, func(o resource.Origin) bool { return o.ConfiguredBy.Name == markerName })
			for i := range steps {
				steps[i] = f.restore(dir, steps[i])
			}
			if setYAML(n, steps); len(steps) == 0 {
				annotations.Delete(transformationsKey)
			}
			if len(annotations.Fields) == 0 {
				object.Root.Get("metadata").Delete("annotations")
			}
		}
	}
}

func setYAML[T resource.Origin | []resource.Origin](n *yamltext.Node, value T) {
	if text, err := kyaml.Marshal(value); err == nil {
		n.Value = string(text)
	}
}

// restore returns an origin as kustomize would have written it.
func (f *FS) restore(dir string, o resource.Origin) resource.Origin {
	location := &o.Path
	if o.Path == "" {
		location = &o.ConfiguredIn
	}
	name := path.Join(dir, *location)
	if l := f.links[path.Dir(name)]; l.chart != nil {
		o = resource.Origin{ConfiguredBy: kyaml.ResourceIdentifier{TypeMeta: kyaml.TypeMeta{APIVersion: "builtin", Kind: helmGeneratorKind}}}
		location, name = &o.ConfiguredIn, f.kustomizationIn(l.from)
	}
	if l, floats := f.links[path.Base(name)]; floats {
		if u, ok := parseGitURL(l.written); ok {
			o.Repo, o.Ref, *location = redact(u.repo), u.ref, u.dir
			return o
		}
		name = path.Join(path.Dir(name), redact(l.written))
	}
	switch v, actual := f.locate(name); {
	case v != nil && v.remote != nil:
		o.Repo, o.Ref, *location = redact(v.remote.repo), v.remote.ref, vfs.Relative(v.root, actual)
	case v != nil || *location == "" || strings.Contains(*location, floatingPrefix):
		*location = vfs.Relative(dir, actual)
	}
	return o
}

func (f *FS) kustomizationIn(dir string) string {
	for _, name := range vfs.KustomizationNames {
		if _, ok := f.served[path.Join(dir, name)]; ok {
			return path.Join(dir, name)
		}
	}
	return dir
}
