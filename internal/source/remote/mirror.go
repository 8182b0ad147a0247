package remote

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
)

// CheckMirror validates the mirror of an entry of build.remotes, beside all the entries' prefixes that have one.
func CheckMirror(mirror string, mirrored []string) error {
	l, err := parsePrefix(mirror)
	if err != nil {
		return err
	}
	for _, prefix := range mirrored {
		if other, err := parsePrefix(prefix); err == nil && other.under(l) {
			return fault.New(fault.InvalidPlan, "it covers the prefix %s, which has a mirror itself: name the place to fetch from", other)
		}
	}
	return nil
}

// addMirrors permits the mirror of each entry that has one, with the entry's Secret.
// A mirror without a Secret takes that of a prefix that it lies under.
func (all *grants) addMirrors(entries []Grant) error {
	var permitted []*grant
	for i, entry := range entries {
		if entry.Mirror == "" {
			continue
		}
		prefix, err := parsePrefix(entry.Mirror)
		if err != nil {
			return err
		}
		original := all.listed[i]
		if original.mirror, err = parseURL(strings.TrimSpace(entry.Mirror)); err != nil {
			return err
		}
		permitted = append(permitted, &grant{prefix: prefix, secret: original.secret})
		original.secret = nil
	}
	for _, g := range permitted {
		if g.secret != nil {
			all.listed = slices.Insert(all.listed, 0, g) // the first of two equal prefixes counts
		} else if covering := all.longest(g.prefix); covering == nil || covering.mirror != nil {
			all.listed = append(all.listed, g)
		}
	}
	return nil
}

// mirrored returns where u is fetched from: the same place under its prefix's mirror, or else u itself.
// The user and password of u are for its own host, and are dropped.
func (all grants) mirrored(u *url.URL) *url.URL {
	l, err := locate(withoutDots(u))
	g := all.longest(l)
	if err != nil || g == nil || g.mirror == nil {
		return u
	}
	moved := withoutDots(g.mirror)
	for _, segment := range l.segments[len(g.prefix.segments):] {
		moved = moved.JoinPath("/", url.PathEscape(segment))
	}
	if strings.HasSuffix(u.Path, "/") {
		moved = moved.JoinPath("/")
	}
	moved.Path = "/" + strings.TrimPrefix(moved.Path, "/")
	moved.RawQuery = u.RawQuery
	return moved
}

// mirroredRequest is mirrored for a request and its URL. A chart's name is part of its path in a registry, where a prefix may include it.
func (all grants) mirroredRequest(r vfs.Request, u *url.URL) (vfs.Request, *url.URL) {
	if r.Kind != vfs.ChartRequest || u.Scheme != "oci" || r.Name == "" {
		if moved := all.mirrored(u); moved != u {
			r.URL, u = moved.String(), moved
		}
		return r, u
	}
	name := r.Name[:strings.IndexAny(r.Name+"@", ":@")]
	full := u.JoinPath("/", name)
	full.Path = "/" + strings.TrimPrefix(full.Path, "/")
	moved := all.mirrored(full)
	if moved == full {
		return r, u
	}
	dir, base := path.Split(moved.Path)
	moved.Path, moved.RawPath = dir, ""
	r.URL, r.Name = moved.String(), base+r.Name[len(name):]
	return r, moved
}
