package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"renderplan.dev/renderplan/internal/base/limit"
)

// A Release holds the arguments of `helm template`, and has its defaults.
type Release struct {
	Name, NameTemplate, Namespace string
	// Values are merged in order over the chart's own.
	Values                            []Values
	KubeVersion                       string
	APIVersions                       []string
	IncludeCRDs, SkipTests, SkipHooks bool
}

// Values is the text of a values file, and its name for messages.
type Values struct {
	Name string
	Text []byte
}

// Output is what a chart renders to.
type Output struct {
	// Text is a YAML stream in the order of `helm template`.
	Text []byte
	// Second is a second rendering, or nil if that gave the same text.
	Second   []byte
	Warnings []string
}

const sourceComment = "# Source: "

// Locate returns the template that gave a line of Text, and the line's number within its document.
func (o *Output) Locate(line int) (template string, within int) {
	for text := range strings.Lines(string(o.Text)) {
		if line--; line < 0 {
			break
		}
		within++
		if source, ok := strings.CutPrefix(text, sourceComment); ok {
			template, within = strings.TrimSpace(source), 0
		}
	}
	return template, within
}

// Render renders the chart twice. The second time the clock differs in every
// unit, so that a chart which prints only the year is found out too.
func (c *Chart) Render(r Release, limits limit.Limits) (Output, error) {
	now := time.Now()
	first := rendering{chart: c, release: r, now: now, validate: true}
	second := rendering{chart: c, release: r, now: now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + time.Millisecond)}
	documents, err := first.run()
	if err != nil {
		return Output{}, err
	}
	again, err := second.run()
	if err != nil {
		return Output{}, fmt.Errorf("rendering a second time, at a later date, to see whether the chart is stable: %w", err)
	}
	dropUnstableComments(documents, again, limits)
	out := Output{Text: []byte(strings.Join(documents, "")), Warnings: first.warnings}
	if !slices.Equal(documents, again) {
		out.Second = []byte(strings.Join(again, ""))
	}
	return out, nil
}

type rendering struct {
	chart    *Chart
	release  Release
	now      time.Time
	validate bool
	warnings []string
}

func (r *rendering) run() (documents []string, err error) {
	c, err := r.chart.parse()
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, errors.New("a library chart renders nothing by itself")
	}
	if absent := missing(c); len(absent) > 0 {
		return nil, fmt.Errorf("the archive lacks its dependency %s", absent[0].Name)
	}
	scope, err := r.scope(c)
	if err != nil {
		return nil, err
	}
	files, err := r.engine().RenderWithContext(context.Background(), c, scope)
	if err != nil {
		return nil, err
	}
	return r.release.documents(c, files)
}

// scope settles which dependencies are enabled, and returns what templates see as the dot.
func (r *rendering) scope(c *chart.Chart) (common.Values, error) {
	values, err := r.release.values()
	if err != nil {
		return nil, err
	}
	name, err := r.releaseName()
	if err != nil {
		return nil, err
	}
	capabilities, err := r.release.capabilities()
	if err != nil {
		return nil, err
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, not %s: set kubeVersion", wanted, capabilities.KubeVersion.Version)
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	if r.validate {
		if r.warnings, err = dropOpenSchemas(c); err != nil {
			return nil, err
		}
	}
	options := common.ReleaseOptions{Name: name, Namespace: cmp.Or(r.release.Namespace, "default"), Revision: 1, IsInstall: true}
	return commonutil.ToRenderValuesWithSchemaValidation(c, values, options, capabilities, !r.validate)
}

// engine has no cluster and no DNS. Sprig's keys and values follow Go's random
// map order, which two renderings often miss, so they are sorted here.
func (r *rendering) engine() engine.Engine {
	return engine.Engine{CustomTemplateFuncs: template.FuncMap{
		"now": func() time.Time { return r.now },
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}}
}

func (r *rendering) releaseName() (string, error) {
	name := cmp.Or(r.release.Name, "release-name")
	if r.release.NameTemplate != "" {
		if r.release.Name != "" {
			return "", errors.New("set releaseName or nameTemplate, not both")
		}
		// Helm gives this template the environment. Run as a chart's, it has none.
		holder := &chart.Chart{
			Metadata:  &chart.Metadata{Name: "release"},
			Templates: []*common.File{{Name: "name", Data: []byte(r.release.NameTemplate)}},
		}
		files, err := r.engine().RenderWithContext(context.Background(), holder, common.Values{})
		if err != nil {
			return "", fmt.Errorf("nameTemplate: %w", err)
		}
		name = files["release/name"]
	}
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return "", fmt.Errorf("release name %q: %w", name, err)
	}
	return name, nil
}

func (r Release) values() (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range r.Values {
		values, err := loader.LoadValues(bytes.NewReader(file.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

func (r Release) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	// The default list comes in map order.
	capabilities.APIVersions = slices.Sorted(slices.Values(capabilities.APIVersions))
	for _, list := range r.APIVersions {
		capabilities.APIVersions = append(capabilities.APIVersions, strings.Split(list, ",")...)
	}
	if r.KubeVersion != "" {
		version, err := common.ParseKubeVersion(r.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("kubeVersion %q is not a version such as 1.34.0", r.KubeVersion)
		}
		capabilities.KubeVersion = *version
	}
	return capabilities, nil
}

// documents orders the rendered files: CRDs, objects in the order of installation, hooks.
func (r Release) documents(c *chart.Chart, files map[string]string) ([]string, error) {
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var documents []string
	add := func(source, text string) {
		documents = append(documents, "---\n"+sourceComment+filepath.ToSlash(source)+"\n"+text+"\n")
	}
	if r.IncludeCRDs {
		for _, crd := range c.CRDObjects() {
			add(crd.Filename, string(crd.File.Data))
		}
	}
	for _, m := range manifests {
		add(m.Name, m.Content)
	}
	// Helm trims the last object, which decides how a block scalar at its end ends.
	if last := len(documents) - 1; last >= 0 {
		documents[last] = strings.TrimSpace(documents[last]) + "\n"
	}
	for _, hook := range hooks {
		if skipped := r.SkipHooks || r.SkipTests && slices.Contains(hook.Events, release.HookTest); !skipped {
			add(hook.Path, hook.Manifest)
		}
	}
	return documents, nil
}
