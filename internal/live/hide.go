package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
)

// changed stands in for a hidden value that the other side does not have.
const changed = "(hidden, changed)"

// hide returns both sides of a difference without what may be secret: all of a Secret's values and annotations, and each value
// that has a secret variable in it. The cluster may have an earlier value of such a variable, so its differing texts are hidden too.
// So they are if stale is set.
func hide(old, next *object, v *variables, stale bool) (_, _ *object) {
	var before, after map[string]bool
	if old != nil {
		before = scalarsOf(old)
	}
	if next != nil {
		after, stale = scalarsOf(next), stale || v.secretIn(next)
	}
	hiddenOld := mapScalars(old, func(_ string, value any) any {
		text := fmt.Sprint(value)
		if _, isText := value.(string); idOf(old).IsSecret() || v.isSecret(text) || stale && isText && !after[text] {
			return manifest.Hidden
		}
		return value
	})
	oldAt := map[string]string{}
	mapScalars(old, func(path string, value any) any {
		oldAt[path] = fmt.Sprint(value)
		return value
	})
	hiddenNext := mapScalars(next, func(path string, value any) any {
		text := fmt.Sprint(value)
		switch was, had := oldAt[path]; {
		case !idOf(next).IsSecret() && !v.isSecret(text):
			return value
		case had && was != text || !had && old != nil && !before[text]:
			return changed
		default:
			return manifest.Hidden
		}
	})
	return hiddenOld, hiddenNext
}

// A cover puts back the expressions of secret variables. It is for names and keys, which must stay apart and so cannot be hidden.
type cover struct {
	*strings.Replacer
	// written are the names that the render has as they are. To cover one would tell that a secret is a part of it.
	written map[string]bool
}

// coverOf takes all directories, since an owner passes its variables on in the names and namespaces that it gives.
func coverOf(dirs []*directory) cover {
	secrets, written := map[string]string{}, map[string]bool{}
	for _, d := range dirs {
		for _, o := range d.Objects {
			written[o.ID.Namespace], written[o.ID.Name] = true, true
		}
		if d.variables != nil {
			maps.Copy(secrets, d.variables.secrets)
		}
	}
	var pairs []string
	// One value may begin with another.
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(secrets))) {
		pairs = append(pairs, value, secrets[value])
	}
	return cover{strings.NewReplacer(pairs...), written}
}

func (c cover) id(id manifest.ID) manifest.ID {
	for _, name := range []*string{&id.Namespace, &id.Name} {
		if !c.written[*name] {
			*name = c.Replace(*name)
		}
	}
	return id
}

// object edits o. The keys of its top and of its metadata are Kubernetes' own.
func (c cover) object(o *object) {
	var walk func(value any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			fields := make(map[string]any, len(value))
			for key, field := range value {
				fields[c.Replace(key)] = walk(field)
			}
			return fields
		case []any:
			for i, item := range value {
				value[i] = walk(item)
			}
		}
		return value
	}
	id := c.id(idOf(o))
	metadata, _ := o.Object["metadata"].(map[string]any)
	delete(o.Object, "metadata")
	for _, fields := range []map[string]any{o.Object, metadata} {
		for key, field := range fields {
			fields[key] = walk(field)
		}
	}
	o.Object["metadata"] = metadata
	o.SetNamespace(id.Namespace)
	o.SetName(id.Name)
}

// hadOtherSecrets reports whether the object's owner in the cluster takes variables from a Secret whose values the comparison has not read.
func (k *comparison) hadOtherSecrets(d difference) bool {
	secretsOf := func(o owner.Owner) (ids []manifest.ID) {
		for _, ref := range o.Root.Elements("spec", "postBuild", "substituteFrom") {
			if id := (manifest.ID{Kind: ref.Text("kind"), Namespace: o.ID.Namespace, Name: ref.Text("name")}); id.IsSecret() {
				ids = append(ids, id)
			}
		}
		return ids
	}
	return d.old != nil && slices.ContainsFunc(k.owners, func(o *liveOwner) bool {
		return slices.Contains(o.inventory, idOf(d.old)) && slices.ContainsFunc(secretsOf(o.Owner), func(id manifest.ID) bool { return !slices.Contains(secretsOf(d.owner), id) })
	})
}

// scalarsOf has the text of each of an object's values.
func scalarsOf(o *object) map[string]bool {
	texts := map[string]bool{}
	mapScalars(o, func(_ string, value any) any {
		texts[fmt.Sprint(value)] = true
		return value
	})
	return texts
}

// mapScalars returns a copy of o with each value replaced, but for those that identify it. o may be nil.
func mapScalars(o *object, replace func(path string, value any) any) *object {
	if o == nil {
		return nil
	}
	var walk func(path string, value any) any
	walk = func(path string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			fields := make(map[string]any, len(value))
			for key, field := range value {
				fields[key] = walk(path+"/"+key, field)
			}
			return fields
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = walk(fmt.Sprint(path, "/", i), item)
			}
			return items
		}
		if path == "/apiVersion" || path == "/kind" || path == "/metadata/name" || path == "/metadata/namespace" {
			return value
		}
		return replace(path, value)
	}
	fields, _ := walk("", o.Object).(map[string]any)
	return &object{Object: fields}
}
