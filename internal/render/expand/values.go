package expand

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/helm"
)

// The values of valuesMerge: which side wins when valuesInline meets the values file.
const (
	mergeOverride = "override" // valuesInline
	mergeMerge    = "merge"    // the file
	mergeReplace  = "replace"  // valuesInline, and the file is not read
)

// values returns the files that kustomize would hand to Helm. The first is the
// chart's own values.yaml unless valuesFile names another, and holds valuesInline.
func (s scope) values(g generator, chart *helm.Chart, pulled pulledCharts) ([]helm.Values, error) {
	mode := cmp.Or(g.ValuesMerge, mergeOverride)
	if mode != mergeOverride && mode != mergeMerge && mode != mergeReplace {
		return nil, fmt.Errorf("valuesMerge is %q; it must be merge, override or replace", mode)
	}
	first := helm.Values{Name: "values.yaml", Text: chart.DefaultValues()}
	var err error
	if mode == mergeReplace && len(g.ValuesInline) > 0 {
		first = helm.Values{Name: "valuesInline"}
		first.Text, err = yaml.Marshal(g.ValuesInline)
	} else if g.ValuesFile != "" {
		first, err = s.valuesFile(g.ValuesFile, pulled)
	}
	if err != nil {
		return nil, err
	}
	if mode != mergeReplace && len(g.ValuesInline) > 0 {
		if first.Text, err = mergeInline(first.Text, g.ValuesInline, mode); err != nil {
			return nil, fmt.Errorf("merging valuesInline with %s: %w", first.Name, err)
		}
	}
	all := []helm.Values{first}
	for _, name := range g.AdditionalValuesFiles {
		values, err := s.valuesFile(name, pulled)
		if err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	return all, nil
}

// valuesFile reads a values file, which may be one that came with a fetched chart.
func (s scope) valuesFile(name string, pulled pulledCharts) (helm.Values, error) {
	for dir, chart := range pulled {
		if rest, ok := below(join(s.dir, name), dir); ok {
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
	if _, err := yamltext.Parse(values.Text, s.opts.Limits); fault.ReasonOf(err) == fault.LimitExceeded {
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
