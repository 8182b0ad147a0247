package expand

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/helm"
)

// The values of valuesMerge: which side wins when valuesInline meets the values file.
const (
	mergeOverride = "override" // valuesInline
	mergeMerge    = "merge"    // the file
	mergeReplace  = "replace"  // valuesInline, and the file is not read
)

// inlineName stands for valuesInline among the names of values files.
const inlineName = "valuesInline"

// values returns the files that kustomize would hand to Helm. The first is the chart's own values.yaml
// unless valuesFile names another, and has valuesInline merged into it. Where there was such a
// merge, intended is the same values as separate files, for Helm alone to merge.
func (s scope) values(g generator, chart *helm.Chart, pulled pulledCharts) (all, intended []helm.Values, err error) {
	mode := cmp.Or(g.ValuesMerge, mergeOverride)
	if mode != mergeOverride && mode != mergeMerge && mode != mergeReplace {
		return nil, nil, fmt.Errorf("valuesMerge is %q; it must be merge, override or replace", mode)
	}
	inline := helm.Values{Name: inlineName}
	if inline.Text, err = yaml.Marshal(g.ValuesInline); err != nil {
		return nil, nil, err
	}
	first := helm.Values{Name: g.Name + "/values.yaml", Text: chart.DefaultValues()}
	if mode == mergeReplace && len(g.ValuesInline) > 0 {
		first = inline
	} else if g.ValuesFile != "" {
		if first, err = s.valuesFile(g.ValuesFile, pulled); err != nil {
			return nil, nil, err
		}
	}
	if mode != mergeReplace && len(g.ValuesInline) > 0 {
		if intended = []helm.Values{first, inline}; mode == mergeMerge {
			slices.Reverse(intended)
		}
		merged, err := mergeInline(first.Text, g.ValuesInline, mode)
		if err != nil {
			return nil, nil, s.mergeFailure(first)
		}
		first.Text = merged
	}
	all = []helm.Values{first}
	for _, name := range g.AdditionalValuesFiles {
		values, err := s.valuesFile(name, pulled)
		if err != nil {
			return nil, nil, err
		}
		if all = append(all, values); intended != nil {
			intended = append(intended, values)
		}
	}
	return all, intended, nil
}

// mergeFailure stands in for kustomize's message, which prints all the values.
func (s scope) mergeFailure(file helm.Values) error {
	if _, err := yamltext.Parse(file.Text, s.opts.Limits); err != nil {
		return fmt.Errorf("kustomize cannot merge valuesInline with %s: %w; or move the inline values to additionalValuesFiles", file.Name, err)
	}
	return fmt.Errorf("kustomize cannot merge valuesInline with %s: a value is a map, a list or a scalar in one and not in the other; "+
		"move the inline values to additionalValuesFiles", file.Name)
}

// warnOfMisread names the values that kustomize's merge of valuesInline into file has changed, and where each is written.
func (s scope) warnOfMisread(g generator, file string, intended []helm.Values, paths [][]string) {
	if len(paths) == 0 {
		return
	}
	type layer struct {
		name string
		root *yamltext.Node
	}
	var layers []layer
	for _, values := range intended {
		name, text := values.Name, values.Text
		if name == inlineName {
			name, text = s.kustomizationText()
		}
		roots, _, _ := yamltext.ParseRepeated(text, s.opts.Limits) // what does not parse has no line to give
		for _, root := range roots {
			if values.Name != inlineName {
				layers = append(layers, layer{name, root})
				continue
			}
			for _, chart := range kustomization.Items(root, "helmCharts") {
				if kustomization.Text(chart, "name") == g.Name && kustomization.Text(chart, "releaseName") == g.ReleaseName {
					layers = append(layers, layer{name, chart.Get(inlineName)})
				}
			}
		}
	}
	var locations []string
	for _, keys := range paths {
		location := strings.Join(keys, ".")
		for _, l := range slices.Backward(layers) {
			if parent := l.root.Get(keys[:len(keys)-1]...); parent.Get(keys[len(keys)-1]) != nil {
				location += fmt.Sprintf(" (%s:%d)", l.name, parent.Fields[parent.Index(keys[len(keys)-1])].Key.Style.Line)
				break
			}
		}
		locations = append(locations, location)
	}
	s.warn(g.Name, fmt.Sprintf("kustomize's merge of valuesInline with %s changes the output: Helm alone would read %s otherwise. "+
		"The merge drops a null and all but a file's first document, and retypes bare words such as `no` and dates. "+
		"kustomize's values are used; for Helm's, move the inline values to additionalValuesFiles", file, strings.Join(locations, ", ")))
}

// kustomizationText returns the kustomization of this scope as it is written.
func (s scope) kustomizationText() (name string, text []byte) {
	for _, base := range vfs.KustomizationNames {
		if text, err := s.original(path.Join(s.dir, base)); err == nil {
			return path.Join(s.dir, base), text
		}
	}
	return "", nil
}

// valuesFile reads a values file, which may be one that came with a fetched chart.
func (s scope) valuesFile(name string, pulled pulledCharts) (helm.Values, error) {
	for dir, chart := range pulled {
		if rest, ok := subpath.Rel(join(s.dir, name), dir); ok {
			if text, found := chart.File(rest); found {
				return helm.Values{Name: name, Text: text}, nil
			}
		}
	}
	return s.readValues(name, s.permit)
}

// readValues reads a URL, or the file that locate finds, and applies the setters.
func (s scope) readValues(name string, locate func(string) (string, error)) (values helm.Values, err error) {
	if isWebURL(name) {
		values.Name = redact(name)
		values.Text, err = s.download(name)
	} else if values.Name, err = locate(name); err == nil {
		values.Text, err = s.original(values.Name)
	}
	if err != nil {
		return values, fmt.Errorf("values file: %w", err)
	}
	// Helm's own parser reports any other fault, and accepts more than this one.
	if _, _, err := yamltext.ParseRepeated(values.Text, s.opts.Limits); fault.ReasonOf(err) == fault.LimitExceeded {
		return values, fmt.Errorf("%s: %w", values.Name, err)
	}
	values.Text, err = s.Edit(values.Name, values.Text)
	return values, err
}

// mergeInline merges with kustomize's own merge, whose treatment of null is not Helm's.
func mergeInline(text []byte, inline map[string]any, mode string) ([]byte, error) {
	file, err := kyaml.Parse(string(text))
	if errors.Is(err, io.EOF) {
		return yaml.Marshal(inline)
	} else if err != nil {
		return nil, err
	}
	winner, err := kyaml.FromMap(inline)
	if err != nil {
		return nil, err
	}
	loser := file
	if mode == mergeMerge {
		winner, loser = loser, winner
	}
	merged, err := merge2.Merge(winner, loser.Copy(), kyaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	values, err := merged.Map()
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(values)
}
