package artifact

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

// A Copy puts a file or a directory of one tree into another.
type Copy struct {
	Tree     Tree
	From, To string

	// excludes, if set, leaves out a path of Tree with all below it.
	excludes func(name string) bool
	// merge merges a YAML file into the one that is at To already.
	merge bool
}

// Copies are a tree in which a later file replaces an earlier one, and directories are united.
type Copies []Copy

// Lookup implements Tree.
func (all Copies) Lookup(name string) (Entry, error) {
	found, missing := Entry{Dir: true, Origin: name}, absent(name)
	if name == "." {
		missing = nil
	}
	for _, c := range all {
		entry, err := c.lookup(name)
		_, explained := err.(leftOut) //nolint:errorlint // Trees do not wrap it.
		switch {
		case err == nil && c.merge && missing == nil && !found.Dir && !entry.Dir && name == c.To:
			found = merged(found, entry)
		case err == nil:
			found, missing = entry, nil
		case !isAbsent(err):
			return Entry{}, err
		case explained && missing != nil:
			missing = err
		}
	}
	found.Name = path.Base(name)
	return found, missing
}

func (c Copy) lookup(name string) (Entry, error) {
	rest, inside := below(name, c.To)
	if !inside {
		if _, above := below(c.To, name); above {
			return Entry{Dir: true, Origin: name}, nil
		}
		return Entry{}, absent(name)
	}
	for part := rest; part != "." && c.excludes != nil; part = path.Dir(part) {
		if from := path.Join(c.From, part); c.excludes(from) {
			return Entry{}, leftOut{from, "the ArtifactGenerator excludes it"}
		}
	}
	return c.Tree.Lookup(path.Join(c.From, rest))
}

// List implements Tree.
func (all Copies) List(dir string) ([]Entry, error) {
	var names []string
	for _, c := range all {
		if rest, above := below(c.To, dir); above && rest != "." {
			first, _, _ := strings.Cut(rest, "/")
			names = append(names, first)
			continue
		}
		entry, err := c.lookup(dir)
		if isAbsent(err) || err == nil && !entry.Dir {
			continue
		}
		if err != nil {
			return nil, err
		}
		rest, _ := below(dir, c.To)
		entries, err := c.Tree.List(path.Join(c.From, rest))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
	}
	slices.Sort(names)
	return lookupEach(all, dir, slices.Compact(names))
}

// merged merges two YAML files as Helm merges values. The text is Flux's byte for byte, since a generator may hash it.
func merged(base, overlay Entry) Entry {
	return Entry{Origin: fmt.Sprintf("%s (merged with %s)", base.Origin, overlay.Origin), Read: func() ([]byte, error) {
		values := map[string]any{}
		for _, file := range []Entry{base, overlay} {
			text, err := file.Read()
			if err != nil {
				return nil, err
			}
			more, err := loader.LoadValues(bytes.NewReader(text))
			if err != nil {
				return nil, fmt.Errorf("%s cannot be merged, because it is not a YAML map", file.Origin)
			}
			values = loader.MergeMaps(values, more)
		}
		return yaml.Marshal(values)
	}}
}
