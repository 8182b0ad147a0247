package review

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const (
	// hiddenChanged stands for a hidden value that is not the published one.
	hiddenChanged = "(hidden, changed)"
	// longestAnnotation is too short to contain a packed copy of a Secret.
	longestAnnotation = 80
)

// commentedSecret finds a Secret that someone has commented out.
var commentedSecret = regexp.MustCompile(`(?m)^\s*#.*\bkind:\s*["']?Secret\b`)

// A concealed object is fit to be shown.
type concealed struct {
	root *yamltext.Node
	// altered is set if root is a copy without the original's secrets and comments.
	altered bool
	// values are the originals of what is hidden, by location.
	values  map[string]*yamltext.Node
	secrets map[string]int
	before  *concealed
}

// conceal hides the values of every Secret in the object. Those that differ
// from their counterparts in before, which may be nil, are marked as changed.
func conceal(o *delta.Object, before *concealed) (*concealed, error) {
	root, err := o.Root()
	if err != nil {
		return nil, err
	}
	return concealRoot(root, o.Text, before), nil
}

// concealRoot is conceal for a text that is parsed already.
func concealRoot(root *yamltext.Node, text []byte, before *concealed) *concealed {
	c := &concealed{root: root, before: before}
	if len(secretsIn(root)) == 0 && !commentedSecret.Match(text) {
		return c
	}
	c.root, c.altered = root.Clone(), true
	c.values, c.secrets = map[string]*yamltext.Node{}, map[string]int{}
	// All comments go, because one anywhere in a Secret may repeat a value.
	c.root.Walk(func(n *yamltext.Node) { n.Style = yamltext.Style{} })
	for _, secret := range secretsIn(c.root) {
		c.hideSecret(secret)
	}
	return c
}

// shownText returns a document as a diff may show it. published is its predecessor, or nil.
func shownText(o, published *delta.Object) ([]byte, error) {
	if o.Unreadable {
		return []byte("# (hidden: not a Kubernetes object, and may hold a Secret's values)\n"), nil
	}
	// Most objects need no parsing. The others spell one of these out, or use an escape.
	if o.ID.Group != "" && !slices.ContainsFunc([]string{"Secret", "stringData", `\x`, `\u`, `\U`}, func(s string) bool { return bytes.Contains(o.Text, []byte(s)) }) {
		return o.Text, nil
	}
	var before *concealed
	if published != nil {
		var err error
		if before, err = conceal(published, nil); err != nil {
			return nil, err
		}
	}
	c, err := conceal(o, before)
	if err != nil || !c.altered {
		return o.Text, err
	}
	return yamltext.Emit(c.root, yamltext.EmitOptions{})
}

// secretsIn returns the object if it is a Secret, or else the Secrets that it lists or embeds.
func secretsIn(root *yamltext.Node) []*yamltext.Node {
	// A hand edit may have damaged the kind, but no other core kind has data.
	id := manifest.IDOf(root)
	if id.IsSecret() || root.Get("stringData") != nil || id.Group == "" && id.Kind != "ConfigMap" && root.Get("data") != nil {
		return []*yamltext.Node{root}
	}
	return embeddedSecrets(root, nil)
}

func embeddedSecrets(n *yamltext.Node, found []*yamltext.Node) []*yamltext.Node {
	switch kind := n.Text("kind"); {
	// With none of these, it is a reference to a Secret.
	case kind == "Secret" && (n.Get("data") != nil || n.Get("stringData") != nil || n.Get("metadata") != nil):
		return append(found, n)
	case kind == "SecretList" && n.Get("items") != nil:
		return append(found, n.Get("items").Items...)
	}
	for _, f := range n.Fields {
		found = embeddedSecrets(f.Value, found)
	}
	for _, item := range n.Items {
		found = embeddedSecrets(item, found)
	}
	return found
}

// hideSecret leaves only what is known to be harmless, so that a misspelt or misplaced `data` is hidden too.
func (c *concealed) hideSecret(secret *yamltext.Node) {
	name := ""
	if secret != c.root {
		name = manifest.IDOf(secret).WithoutHash().String()
	}
	c.secrets[name]++
	location := fmt.Sprintf("%q %d", name, c.secrets[name])
	for _, f := range secret.Fields {
		switch key := f.Key.Value; {
		case key == "metadata" && f.Value.Kind == yamltext.Map:
			c.hideMetadata(f.Value, location+" metadata")
		case !f.Value.IsScalar() || !slices.Contains([]string{"apiVersion", "kind", "type", "immutable"}, key):
			c.hideEntries(f.Value, location+" "+key)
		}
	}
}

func (c *concealed) hideMetadata(metadata *yamltext.Node, location string) {
	for _, f := range metadata.Fields {
		switch key := f.Key.Value; {
		case key == "annotations" && f.Value.Kind == yamltext.Map:
			// kubectl and other tools keep a copy of the whole object in an annotation.
			for _, a := range f.Value.Fields {
				if text := a.Value.Value; !a.Value.IsScalar() || len(text) > longestAnnotation || strings.ContainsAny(text, "{\n") {
					c.hide(a.Value, location+" annotations "+a.Key.Value)
				}
			}
		case key != "name" && key != "namespace" && key != "labels":
			c.hideEntries(f.Value, location+" "+key)
		}
	}
}

// hideEntries keeps a map's keys, and hides anything else whole.
func (c *concealed) hideEntries(n *yamltext.Node, location string) {
	if n.Kind != yamltext.Map {
		c.hide(n, location)
	}
	for _, f := range n.Fields {
		c.hide(f.Value, location+" "+f.Key.Value)
	}
}

func (c *concealed) hide(n *yamltext.Node, location string) {
	original := *n
	c.values[location] = &original
	*n = *yamltext.NewString(manifest.Hidden)
	if c.before != nil && c.before.values[location] != nil && !yamltext.Equal(c.before.values[location], &original) {
		n.Value = hiddenChanged
	}
}
