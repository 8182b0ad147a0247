package replace

import (
	"errors"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/selector"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Report says what the rules did to one build.
type Report struct {
	// Edits has an entry for each field that was matched, changed or not.
	Edits    []manifest.Edit
	Warnings []string
	// Matched has the plan's path of each target and regex that matched, for
	// Unmatched and Idle.
	Matched []string
	// Copies lets later stages hide the values that came from Secrets.
	Copies sensitive.Copies `json:"-"`
}

// A run is one application of the rules.
type run struct {
	Report
	objects  []*manifest.Object
	noted    map[string]bool
	observer Observer
	// renamed gives the target that last changed an object's identity.
	renamed map[*manifest.Object]string
}

// An Observer is called after each write, even of the value that the field had. planField is the
// replacement's path in the plan, source is the field that it read, or nil, and secret is set if that holds a Secret's value.
type Observer func(planField string, target, source *yamltext.Node, secret bool)

// Apply edits the objects in place. Its error is a fault.BuildFailed, after
// which the objects are partly edited. The observer may be nil.
func (rules Rules) Apply(objects []*manifest.Object, observer Observer) (Report, error) {
	r := &run{
		observer: observer,
		Report:   Report{Copies: sensitive.Copies{}},
		objects:  objects, noted: map[string]bool{}, renamed: map[*manifest.Object]string{},
	}
	for _, rule := range rules {
		if err := r.applyRule(rule); err != nil {
			return Report{}, fault.Default(fault.BuildFailed, err)
		}
	}
	if err := r.checkDistinct(); err != nil {
		return Report{}, fault.Default(fault.BuildFailed, err)
	}
	return r.Report, nil
}

func (r *run) applyRule(rule rule) error {
	v := rule.literal
	for i := range rule.targets {
		t := &rule.targets[i]
		for _, o := range r.objects {
			if !t.selects(o) {
				continue
			}
			if v == nil {
				v = r.read(rule.source)
			}
			r.note(&r.Matched, t.at)
			if err := r.applyTarget(t, o, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *target) selects(o *manifest.Object) bool {
	return t.selector.Matches(o) && !slices.ContainsFunc(t.reject, func(s *selector.Selector) bool { return s.Matches(o) })
}

func (r *run) applyTarget(t *target, o *manifest.Object, v *value) error {
	r.warnOfEncoding(t.at, t.options.Encoding)
	w := writer{run: r, target: t, value: v, object: o, id: o.ID(), encrypted: sensitive.Encrypted(o.Root)}
	for _, path := range t.paths {
		err := w.write(path)
		var absent *missing
		switch {
		case err == nil, errors.As(err, &absent) && t.options.Optional:
		case errors.Is(err, v.err):
			return err
		case absent != nil:
			return fmt.Errorf("%s: %s has no field %s%s; %s", t.at, w.id, path, absent.because(), t.remedy())
		default:
			return fmt.Errorf("%s: %s: %w", t.at, sensitive.Location(w.id, path), err)
		}
	}
	return r.checkIdentity(t, o, w.id)
}

func (t *target) remedy() string {
	if t.options.Create || t.regex != nil {
		return "correct the path, or set options.optional to skip it"
	}
	return "set options.create to add it, or options.optional to skip it"
}

// missing is the error of a path that leads nowhere in an object.
type missing struct{ cause error }

func (m *missing) Error() string { return "no such field" + m.because() }

func (m *missing) because() string {
	if m.cause == nil {
		return ""
	}
	return " (" + m.cause.Error() + ")"
}

// visit calls do for each match, and returns a *missing if there was none to act
// on or creation met an obstacle. As in kustomize, one is enough for a wildcard.
func visit(matches []fieldpath.Match, obstacle error, do func(fieldpath.Match) error) error {
	found, absent := false, &missing{}
	for _, m := range matches {
		switch err := do(m); {
		case err == nil:
			found = true
		case !errors.As(err, &absent):
			return err
		}
	}
	switch {
	case obstacle != nil:
		return &missing{cause: obstacle}
	case !found:
		return absent
	default:
		return nil
	}
}

// note appends text to list, unless the run has noted it before.
func (r *run) note(list *[]string, text string) {
	if !r.noted[text] {
		r.noted[text] = true
		*list = append(*list, text)
	}
}

func (r *run) warn(at, format string, args ...any) {
	r.note(&r.Warnings, at+": "+fmt.Sprintf(format, args...))
}

func (r *run) warnOfEncoding(at, encoding string) {
	if encoding != "" {
		r.warn(at+".options.encoding", "this option has no effect, here as in kustomize")
	}
}
