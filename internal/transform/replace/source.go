package replace

import (
	"errors"
	"fmt"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// origin decides a value's type in its new place.
type origin uint8

const (
	fromLiteral origin = iota // value
	fromText                  // sourceValue
	fromObject                // source
)

// A value is what a rule writes. Its node belongs to no object, and is never changed.
type value struct {
	node   *yamltext.Node
	origin origin
	// read is the field of an object that node was taken from, or nil.
	read   *yamltext.Node
	secret bool
	base64 bool
	// err says why the source could not be read. It counts only once a field is
	// to be written: a build with nothing to change needs no source.
	err error
}

func (r *run) read(s *source) *value {
	r.warnOfEncoding(s.at, s.options.Encoding)
	o, err := s.object(r.objects)
	if err != nil {
		return &value{err: fmt.Errorf("%s: %w", s.at, err)}
	}
	v, err := s.field(o, r.Copies)
	if err != nil {
		// Not wrapped: options.optional excuses a target's missing field, never a source's.
		return &value{err: fmt.Errorf("%s: %s: %s", s.at, sensitive.Location(o.ID(), s.path), err.Error())}
	}
	return v
}

func (s *source) object(objects []*manifest.Object) (*manifest.Object, error) {
	var found []*manifest.Object
	for _, o := range objects {
		if s.selector.Matches(o) {
			found = append(found, o)
		}
	}
	if len(found) == 0 {
		// To kustomize, a source with no namespace is in the default one.
		for _, o := range objects {
			if s.selector.MatchesIn("default", o) {
				found = append(found, o)
			}
		}
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return nil, fmt.Errorf("%s matches no object in this build%s", s.selector, nearest(s.selector, idsOf(objects)))
	default:
		return nil, fmt.Errorf("%s must match one object, but matches %d: %s", s.selector, len(found), list(idsOf(found)))
	}
}

func (s *source) field(o *manifest.Object, copies sensitive.Copies) (*value, error) {
	var values []*value
	err := visit(s.path.Find(o.Root), nil, func(m fieldpath.Match) error {
		if sensitive.Encrypted(o.Root) && sensitive.Ciphertext(m.Node) {
			return errors.New("the value is encrypted with SOPS, and could not be decrypted in another place")
		}
		secret := sensitive.IsSecret(o.ID(), m.At) || copies.In(m.Node)
		return readInside(m, secret, func(n *yamltext.Node) {
			values = append(values, &value{node: n.Clone(), read: m.Node, origin: fromObject, secret: secret, base64: sensitive.IsBase64(o.ID(), m.At)})
		})
	})
	switch {
	case err != nil:
		return nil, err
	case len(values) > 1:
		return nil, fmt.Errorf("the path must name one field, but names %d", len(values))
	case values[0].node.Kind == yamltext.Null:
		return nil, errors.New("the field is null")
	}
	v := values[0]
	v.node, err = s.part(v.node)
	return v, err
}

func (s *source) part(n *yamltext.Node) (*yamltext.Node, error) {
	if s.options.Delimiter == "" {
		return n, nil
	}
	if !n.IsScalar() {
		return nil, errors.New("options.delimiter cannot split a map or a list")
	}
	parts := strings.Split(n.Spelling(), s.options.Delimiter)
	if s.options.Index >= len(parts) {
		return nil, fmt.Errorf("options.index is %d, but the last part at %q has the index %d", s.options.Index, s.options.Delimiter, len(parts)-1)
	}
	if n.Kind != yamltext.String {
		return yamltext.Typed(n, parts[s.options.Index]), nil
	}
	return yamltext.NewString(parts[s.options.Index]), nil
}
