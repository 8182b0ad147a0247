package flux

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A valuesReference is an element of valuesFrom.
type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Literal    bool   `json:"literal"`
	Optional   bool   `json:"optional"`
}

// values composes valuesFrom and values as helm-controller does. Flux's library for that needs a
// Kubernetes client, which a worker must not have, so it is only the oracle of the tests.
func (p *preview) values(release *manifest.Object) (map[string]any, error) {
	inline, err := p.inlineValues(release)
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for i, from := range p.spec.ValuesFrom {
		text, hidden, err := p.valuesText(from)
		switch {
		case err != nil || text == nil:
		case from.TargetPath != "":
			// The two then share the maps that only inline has, and that is how a targetPath comes to win over inline values.
			merged = loader.MergeMaps(merged, inline)
			err = setPath(merged, from, string(text))
		default:
			var values map[string]any
			if values, err = p.parseValues(text); hidden {
				hideValues(values)
			}
			merged = loader.MergeMaps(merged, values)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.valuesFrom[%d]: %w", i, err)
		}
	}
	return loader.MergeMaps(merged, inline), nil
}

func (p *preview) inlineValues(release *manifest.Object) (values map[string]any, _ error) {
	n := release.Root.Get("spec", "values")
	if n == nil {
		return nil, nil
	}
	if encrypted(release, n) {
		p.unknown = append(p.unknown, "its encrypted values")
		n = n.Clone()
		eachString(n, func(s *yamltext.Node) {
			if sensitive.IsEncryptedValue(s.Value) {
				s.Value = manifest.Hidden
			}
		})
	}
	if json.Unmarshal(n.JSON(), &values) != nil {
		return nil, errors.New("spec.values must be a map")
	}
	return values, nil
}

// valuesText returns what a reference stands for, or nil for nothing. hidden is set if that is a Secret's values file.
func (p *preview) valuesText(from valuesReference) (text []byte, hidden bool, _ error) {
	ref, key := reference{Kind: from.Kind, Namespace: p.Lead.ID.Namespace, Name: from.Name}, cmp.Or(from.ValuesKey, "values.yaml")
	if ref.Kind != "ConfigMap" && ref.Kind != "Secret" {
		return nil, false, fmt.Errorf("it names a %q, and takes only ConfigMap and Secret", ref.Kind)
	}
	o, err := lookup(p.Input, "", ref)
	if o != nil {
		o, err = withStandIns(o, p.standIns)
	}
	if err != nil {
		return nil, false, err
	}
	var value *yamltext.Node
	if o != nil && !editedInCluster(o) {
		if value = cmp.Or(o.Root.Get("stringData", key), o.Root.Get("data", key)); value == nil && from.Optional {
			return nil, false, nil
		} else if value == nil {
			return nil, false, fmt.Errorf("%s has no key %s", ref, key)
		}
		if ref.Kind == "ConfigMap" && !sensitive.IsEncryptedValue(value.Value) {
			p.noteVariables(o, value)
			return []byte(value.Value), false, nil
		}
	}
	p.unknown = append(p.unknown, fmt.Sprintf("the key %s of %s", key, ref))
	switch {
	case o == nil && from.Optional:
		return nil, false, nil
	case from.TargetPath != "":
		return []byte(manifest.Hidden), false, nil
	case value == nil || sensitive.IsEncryptedValue(value.Value):
		return nil, false, nil
	}
	text = []byte(value.Value)
	if value == o.Root.Get("data", key) {
		text, err = base64.StdEncoding.DecodeString(value.Value)
	}
	// A value may be a variable or a whole SOPS file. What cannot be read is left out, with no message that could show it.
	if _, invalid := p.parseValues(text); err != nil || invalid != nil || sensitive.FluxDecrypts(text) {
		return nil, false, nil //nolint:nilerr // The key is already listed as an unknown input.
	}
	return text, true, nil
}

// noteVariables adds to the unknown inputs the variables that n, which is part of o, still refers to.
func (p *preview) noteVariables(o *manifest.Object, n *yamltext.Node) {
	for _, name := range mentionedBelow(n, unresolved(o)) {
		p.unknown = append(p.unknown, showVariables([]string{name}))
	}
}

func (p *preview) parseValues(text []byte) (map[string]any, error) {
	if _, _, err := yamltext.ParseRepeated(text, p.Limits); fault.ReasonOf(err) == fault.LimitExceeded {
		return nil, err
	}
	return common.ReadValues(text)
}

// hideValues keeps of a Secret's values only the keys and the booleans, which switch a chart's objects on and off.
func hideValues(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = hideValues(child)
		}
	case []any:
		for i, child := range value {
			value[i] = hideValues(child)
		}
	case string, float64:
		return manifest.Hidden
	}
	return value
}

// setPath reads the value as `helm --set` does, or as a string if it is in quotes or the reference is literal.
func setPath(values map[string]any, from valuesReference, value string) error {
	in := func(quote string) bool { return strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) }
	parse := strvals.ParseIntoString
	switch {
	case from.Literal:
		var escaped strings.Builder
		for _, r := range value {
			if strings.ContainsRune(`\,[]{}`, r) {
				escaped.WriteByte('\\')
			}
			escaped.WriteRune(r)
		}
		value = escaped.String()
	case in(`'`) || in(`"`):
		value = strings.Trim(value, `'"`)
	default:
		parse = strvals.ParseInto
	}
	if err := parse(from.TargetPath+"="+value, values); err != nil {
		return fmt.Errorf("targetPath %s: %w", from.TargetPath, err)
	}
	return nil
}
