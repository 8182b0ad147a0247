// Package replace applies a plan's replacements to the objects of one build.
package replace

import (
	"cmp"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/selector"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const defaultFieldPath = "metadata.name"

// Rules are replacements in the order in which they apply. Applying them does
// not change them, so they serve any number of builds at once.
type Rules []rule

type rule struct {
	// Exactly one of source and literal is set.
	source  *source
	literal *value
	targets []target
}

type source struct {
	at       string
	selector *selector.Selector
	path     fieldpath.Path
	options  v1alpha1.FieldOptions
}

type target struct {
	at       string
	selector *selector.Selector
	reject   []*selector.Selector
	paths    []fieldpath.Path
	options  v1alpha1.FieldOptions
	regex    *regexp.Regexp
	// template is the literal in the form that regex expands.
	template string
}

// Compile checks the replacements that a plan has at the given path. Its error
// is a fault.InvalidPlan that names the field.
func Compile(specs []v1alpha1.Replacement, at *field.Path) (Rules, error) {
	return selector.CompileEach(specs, at, compileRule)
}

func invalid(at *field.Path, format string, args ...any) error {
	return fault.New(fault.InvalidPlan, "%s: %w", at, fmt.Errorf(format, args...))
}

func compileRule(spec v1alpha1.Replacement, at *field.Path) (r rule, err error) {
	switch {
	case spec.Source != nil && spec.SourceValue == nil && spec.Value == nil:
		r.source, err = compileSource(*spec.Source, at.Child("source"))
	case spec.Source == nil && spec.SourceValue != nil && spec.Value == nil:
		r.literal = &value{node: yamltext.NewString(*spec.SourceValue), origin: fromText}
	case spec.Source == nil && spec.SourceValue == nil && spec.Value != nil:
		r.literal, err = compileValue(spec.Value.Raw, at.Child("value"))
	default:
		err = invalid(at, "give exactly one of source, sourceValue and value")
	}
	if err != nil {
		return rule{}, err
	}
	if len(spec.Targets) == 0 {
		return rule{}, invalid(at.Child("targets"), "give at least one target")
	}
	r.targets, err = selector.CompileEach(spec.Targets, at.Child("targets"), func(t v1alpha1.ReplacementTarget, at *field.Path) (target, error) {
		return compileTarget(t, r.literal, at)
	})
	return r, err
}

func compileValue(raw []byte, at *field.Path) (*value, error) {
	node, err := yamltext.FromJSON(raw)
	if len(raw) == 0 || err == nil && node.Kind == yamltext.Null {
		return nil, invalid(at, "null is not a value; remove a field with fieldFilters")
	}
	if err != nil {
		return nil, invalid(at, "%w", err)
	}
	return &value{node: node, origin: fromLiteral}, nil
}

func compileSource(spec v1alpha1.ReplacementSource, at *field.Path) (s *source, err error) {
	s = &source{at: at.String()}
	if s.selector, err = selector.Compile(spec.Selector, at); err != nil {
		return nil, err
	}
	if s.path, err = selector.CompilePath(cmp.Or(spec.FieldPath, defaultFieldPath), at.Child("fieldPath")); err != nil {
		return nil, err
	}
	if spec.Options != nil {
		s.options = *spec.Options
	}
	switch at := at.Child("options"); {
	case s.options.Regex != "":
		return nil, invalid(at.Child("regex"), "only a target takes this option; read part of a source with delimiter and index")
	case s.options.Optional:
		return nil, invalid(at.Child("optional"), "only a target takes this option")
	case s.options.Delimiter != "" && s.options.Index < 0:
		return nil, invalid(at.Child("index"), "a source's index cannot be negative")
	}
	return s, nil
}

func compileTarget(spec v1alpha1.ReplacementTarget, literal *value, at *field.Path) (t target, err error) {
	t.at = at.String()
	if spec.Select == nil {
		return t, invalid(at.Child("select"), "say which objects to change; {} selects all")
	}
	if t.selector, err = selector.Compile(*spec.Select, at.Child("select")); err != nil {
		return t, err
	}
	for i, reject := range spec.Reject {
		// An empty selector matches everything, but kustomize lets it reject nothing.
		if reject == (v1alpha1.Selector{}) {
			continue
		}
		compiled, err := selector.Compile(reject, at.Child("reject").Index(i))
		if err != nil {
			return t, err
		}
		t.reject = append(t.reject, compiled)
	}
	if len(spec.FieldPaths) == 0 {
		spec.FieldPaths = []string{defaultFieldPath}
	}
	if t.paths, err = selector.CompileEach(spec.FieldPaths, at.Child("fieldPaths"), selector.CompilePath); err != nil {
		return t, err
	}
	if spec.Options != nil {
		t.options = *spec.Options
	}
	err = t.compileOptions(literal, at.Child("options"))
	return t, err
}

func (t *target) compileOptions(literal *value, at *field.Path) (err error) {
	if t.partial() && literal != nil && !literal.node.IsScalar() {
		return invalid(at, "delimiter and regex cannot write a map or a list")
	}
	if t.options.Regex == "" {
		return nil
	}
	at = at.Child("regex")
	if t.options.Delimiter != "" || t.options.Create {
		return invalid(at, "it cannot be combined with delimiter or create")
	}
	if t.regex, err = regexp.Compile(t.options.Regex); err != nil {
		return invalid(at, "%q is not an RE2 expression: %w", t.options.Regex, err)
	}
	if literal != nil {
		if t.template, err = template(literal.node.Value, t.regex); err != nil {
			return invalid(at, "%w", err)
		}
	}
	return nil
}

// partial reports whether the target writes only part of a field's text.
func (t *target) partial() bool { return t.options.Delimiter != "" || t.options.Regex != "" }
