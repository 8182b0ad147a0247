// Package twins pairs the objects of two clusters or output directories of one render.
package twins

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// Sides are two parts of a render.
type Sides struct {
	A, B string
	// Pairs have an object of A as Old, and its twin in B as New. Either may be nil.
	Pairs []delta.Change
	// Gaps are the parts of either that were not rendered. What the other has in their place is not among Pairs.
	Gaps []finding.Gap

	// nameA finds, as a word, what tells A's name from B's. nameB is the counterpart.
	nameA *regexp.Regexp
	nameB string
	// namespaces has those of B that stand for another of A.
	namespaces map[string]string
}

// A Finder gives the output directories that a name means, or else says that it means nothing.
type Finder func(name string) ([]string, error)

// Pair takes a whole render, as the change from nothing. a and b each name a cluster, an output directory, a target's source, or what find knows.
func Pair(render []delta.Change, gaps []finding.Gap, find Finder, a, b string) (Sides, error) {
	s := Sides{A: path.Clean(a), B: path.Clean(b)}
	if s.A == s.B {
		return s, fmt.Errorf("name two different clusters or directories, not %s twice", s.A)
	}
	left, err := choose(render, gaps, find, s.A)
	if err != nil {
		return s, err
	}
	right, err := choose(render, gaps, find, s.B)
	if err != nil {
		return s, err
	}
	for _, in := range []*side{&left, &right} {
		in.namespaces = map[*delta.Object]string{}
		for _, c := range in.objects {
			in.namespaces[c.New] = byNamespace(*in, c).id.Namespace
		}
	}
	if i := slices.IndexFunc(right.objects, func(c delta.Change) bool { _, shared := left.namespaces[c.New]; return shared }); i >= 0 {
		return s, fmt.Errorf("%s and %s both have %s: name two parts that are apart", s.A, s.B, right.objects[i].New.Dir())
	}
	s.Gaps = distinct.Of(slices.Concat(left.gaps, right.gaps))
	wordA, wordB := distinguishing(subpath.Split(s.A), subpath.Split(s.B))
	s.nameA, s.nameB = regexp.MustCompile(`(\b|_)`+regexp.QuoteMeta(wordA)+`(\b|_)`), wordB

	// From the surest likeness to the loosest. Equal names come first, since both sides may have an object for each environment.
	for _, key := range []func(side, delta.Change) likeness{byDirectory, byNamespace, byName} {
		for _, translate := range []func(likeness) likeness{func(like likeness) likeness { return like }, s.translatePlace, s.translateAll} {
			s.match(&left, &right, func(in side, c delta.Change) likeness { return translate(key(in, c)) })
		}
	}
	s.learnNamespaces(left, right)
	s.matchByNamespaces(&left, &right)
	for _, c := range left.objects {
		if !right.lacks(s.Translate(left.inner(c))) {
			s.Pairs = append(s.Pairs, delta.Change{Old: c.New, Cluster: c.Cluster})
		}
	}
	for _, c := range right.objects {
		if !slices.ContainsFunc(left.gaps, func(g finding.Gap) bool { return subpath.Within(right.inner(c), s.Translate(left.relative(g.Target))) }) {
			s.Pairs = append(s.Pairs, delta.Change{New: c.New, Cluster: c.Cluster})
		}
	}
	return s, nil
}

// distinguishing returns the last parts in which two paths differ.
func distinguishing(a, b []string) (string, string) {
	if len(a) == 0 || len(b) == 0 {
		return "", ""
	}
	if i, j := len(a)-1, len(b)-1; a[i] != b[j] || i == 0 || j == 0 {
		return withoutShared(a[i], b[j])
	}
	return distinguishing(a[:len(a)-1], b[:len(b)-1])
}

// withoutShared drops the words with which two names both begin or end, as long as each keeps a letter: cart-qa and cart-prod give qa and prod.
func withoutShared(a, b string) (string, string) {
	x, y := strings.Split(a, "-"), strings.Split(b, "-")
	for len(x) > 1 && len(y) > 1 {
		switch {
		case x[0] == y[0]:
			x, y = x[1:], y[1:]
		case x[len(x)-1] == y[len(y)-1]:
			x, y = x[:len(x)-1], y[:len(y)-1]
		default:
			return a, b
		}
		if restA, restB := strings.Join(x, "-"), strings.Join(y, "-"); hasLetter(restA) && hasLetter(restB) {
			a, b = restA, restB
		}
	}
	return a, b
}

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

// HasWord reports whether the names are told apart by more than a number.
func (s Sides) HasWord() bool { return hasLetter(s.nameB) }

// Translate puts B's name where a text has A's.
func (s Sides) Translate(text string) string {
	return s.nameA.ReplaceAllString(text, "${1}"+strings.ReplaceAll(s.nameB, "$", "$$")+"${2}")
}

type side struct {
	name    string
	objects []delta.Change
	gaps    []finding.Gap
	// namespaces has where each object lands, also once it is paired.
	namespaces map[*delta.Object]string
}

// choose tries the readings of a name in turn.
func choose(render []delta.Change, gaps []finding.Gap, find Finder, name string) (side, error) {
	s := side{name: name}
	for _, in := range []func(delta.Change) bool{
		func(c delta.Change) bool { return c.Cluster == name },
		func(c delta.Change) bool { return subpath.Within(c.New.Dir(), name) },
		func(c delta.Change) bool { return c.Cluster == "" && subpath.Within(c.New.Target, name) },
		func(c delta.Change) bool { return path.Base(c.Cluster) == name },
	} {
		s.objects = slices.DeleteFunc(slices.Clone(render), func(c delta.Change) bool { return !in(c) })
		if len(s.objects) > 0 {
			break
		}
	}
	clusters := distinct.Of(phrase.Each(s.objects, func(c delta.Change) string { return c.Cluster }))
	elsewhere := len(s.objects) > 0 && !subpath.Within(s.objects[0].New.Dir(), name)
	for _, g := range gaps {
		// Where a gap of the entry that reaches a remote cluster would land is not known.
		if subpath.Within(g.Target, name) || elsewhere && clusters[0] != "" && subpath.Within(g.Target, path.Dir(clusters[0])) {
			s.gaps = append(s.gaps, g)
		}
	}
	if len(s.objects)+len(s.gaps) > 0 {
		return s, nil
	}
	dirs, err := find(name)
	s.objects = slices.DeleteFunc(slices.Clone(render), func(c delta.Change) bool { return !slices.Contains(dirs, c.New.Dir()) })
	s.gaps = slices.DeleteFunc(slices.Clone(gaps), func(g finding.Gap) bool { return !slices.Contains(dirs, g.Target) })
	if err == nil && len(s.objects)+len(s.gaps) == 0 {
		err = fmt.Errorf("%s has no objects to compare", name)
	}
	return s, err
}

// relative is a directory's path below the side's, if it lies there.
func (s side) relative(dir string) string {
	if rest, below := subpath.Rel(dir, s.name); below {
		return cmp.Or(rest, ".")
	}
	return dir
}

func (s side) inner(c delta.Change) string { return s.relative(c.New.Dir()) }

func (s side) lacks(inner string) bool {
	return slices.ContainsFunc(s.gaps, func(g finding.Gap) bool { return subpath.Within(inner, s.relative(g.Target)) })
}

// A likeness is what twins have in common.
type likeness struct {
	id  manifest.ID
	dir string
}

func (s Sides) translatePlace(like likeness) likeness {
	like.id.Namespace, like.dir = s.Translate(like.id.Namespace), s.Translate(like.dir)
	return like
}

func (s Sides) translateAll(like likeness) likeness {
	like.id.Name = s.Translate(like.id.Name)
	return s.translatePlace(like)
}

func byName(_ side, c delta.Change) likeness {
	id := c.New.Identity()
	id.Namespace = ""
	return likeness{id: id}
}

func byNamespace(in side, c delta.Change) likeness {
	like := byName(in, c)
	like.id.Namespace = cmp.Or(c.Namespace, c.New.ID.Namespace)
	return like
}

func byDirectory(in side, c delta.Change) likeness {
	like := byNamespace(in, c)
	like.dir = in.inner(c)
	return like
}

// learnNamespaces notes a namespace of B as standing for one of A, whatever they are called, if only B has it and all pairs agree on that.
func (s *Sides) learnNamespaces(left, right side) {
	twins := map[string][]string{}
	for _, pair := range s.Pairs {
		was := left.namespaces[pair.Old]
		twins[was] = distinct.Append(twins[was], right.namespaces[pair.New])
	}
	inA, inB := distinct.Of(slices.Collect(maps.Values(left.namespaces))), distinct.Of(slices.Collect(maps.Values(right.namespaces)))
	s.namespaces = map[string]string{}
	for was, found := range twins {
		if len(found) == 1 && !slices.Contains(inA, found[0]) && !slices.Contains(inB, was) {
			s.namespaces[was] = found[0]
		}
	}
}

// Namespace returns the namespace of B that stands for one of A.
func (s Sides) Namespace(inA string) string { return cmp.Or(s.namespaces[inA], inA) }

func (s *Sides) matchByNamespaces(left, right *side) {
	s.match(left, right, func(in side, c delta.Change) likeness {
		like := byNamespace(in, c)
		if in.name != left.name {
			return like
		}
		if like.id.Namespace = s.Namespace(like.id.Namespace); like.id.Group == "" && like.id.Kind == "Namespace" {
			like.id.Name = s.Namespace(like.id.Name)
		}
		return like
	})
}

// match pairs the objects that are alone in their likeness on each side, and takes them from there.
func (s *Sides) match(left, right *side, key func(side, delta.Change) likeness) {
	alike := map[likeness][2][]delta.Change{}
	for i, in := range []*side{left, right} {
		for _, c := range in.objects {
			like := key(*in, c)
			both := alike[like]
			both[i] = append(both[i], c)
			alike[like] = both
		}
	}
	paired := map[*delta.Object]bool{}
	for _, c := range left.objects {
		if both := alike[key(*left, c)]; len(both[0]) == 1 && len(both[1]) == 1 {
			twin := both[1][0]
			s.Pairs = append(s.Pairs, delta.Change{Old: c.New, New: twin.New, Cluster: twin.Cluster})
			paired[c.New], paired[twin.New] = true, true
		}
	}
	for _, in := range []*side{left, right} {
		in.objects = slices.DeleteFunc(in.objects, func(c delta.Change) bool { return paired[c.New] })
	}
}
