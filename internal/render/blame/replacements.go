package blame

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"renderplan.dev/renderplan/internal/manifest/origin"
)

// probe is a name and a value that no build has.
const probe = "renderplan-blame-probe"

// replacements observes a kustomization's replacements.
func (p *transformer) replacements(m resmap.ResMap) (bool, error) {
	entries := p.replacementEntries()
	return oneByOne(p.inner, "replacements", func(i int, r types.Replacement) error {
		entry := at(entries, i)
		written := cmp.Or(entry.setting("sourceValue"), entry.setting("source", "fieldPath"), entry.setting("source"))
		source := p.marks.node(sourceOf(m, r))
		if source == nil || source.isLeaf() {
			unmarkTargets(m, r)
		}
		secret := source == nil && r.Source != nil || p.inSecret(source)
		return p.transform(m, func(w write) []origin.Origin {
			from := source
			if source != nil && !source.isLeaf() {
				from = w.copied
			}
			history := copiedBy(written.as(origin.Replacement), from)
			history[0].Secret = history[0].Secret || secret
			return history
		})
	})
}

// inSecret reports whether a node lies in a Secret, outside its metadata.
func (t *observer) inSecret(n *node) bool {
	var holds func(*node) bool
	holds = func(c *node) bool { return c == n || slices.ContainsFunc(c.children, holds) }
	return slices.ContainsFunc(t.objects, func(o *object) bool {
		metadata := o.tree.get("metadata")
		return o.tree.get("kind").value() == "Secret" && holds(o.tree) && (metadata == nil || !holds(metadata))
	})
}

func (p *transformer) replacementEntries() []*node {
	var entries []*node
	files := p.loaded
	for _, entry := range p.config.setting("replacements").items() {
		if entry.setting("path").value() == "" {
			entries = append(entries, entry)
			continue
		}
		if len(files) == 0 {
			return nil
		}
		doc := at(p.parse(files[0]), 0)
		if files = files[1:]; doc == nil {
			return nil
		} else if doc.kind == yaml.SequenceNode {
			entries = append(entries, doc.children...)
		} else {
			entries = append(entries, doc)
		}
	}
	return entries
}

// sourceOf lets kustomize copy a replacement's source, with its mark, into an object made for that.
func sourceOf(m resmap.ResMap, r types.Replacement) *yaml.Node {
	scratch := kyaml.MustParse("{apiVersion: " + probe + "/v1, kind: " + probe + ", metadata: {name: " + probe + "}, value: {}}")
	value := scratch.Field("value").Value.YNode()
	r.Targets = []*types.TargetSelector{{Select: &types.Selector{ResId: resid.ResId{Name: probe}}, FieldPaths: []string{"value"}}}
	nodes := []*kyaml.RNode{scratch}
	for _, resource := range m.Resources() {
		nodes = append(nodes, &resource.RNode)
	}
	// After an error the value has no mark, and the replacement itself reports the cause.
	_, _ = replacement.Filter{Replacements: []types.Replacement{r}}.Filter(nodes)
	return value
}

// unmarkTargets takes the marks off the scalars that a replacement is about to write. kustomize changes
// those in place, so one that keeps its value would pass unseen. A trial on copies shows which they are.
func unmarkTargets(m resmap.ResMap, r types.Replacement) {
	value := probe
	r.Source, r.SourceValue = nil, &value
	// Changed values are seen in any case, so a trial that fails half way loses little.
	copies := m.DeepCopy()
	_ = copies.ApplyFilter(replacement.Filter{Replacements: []types.Replacement{r}})
	if copies.Size() != m.Size() {
		return
	}
	for i, tried := range copies.Resources() {
		unmarkProbed(m.GetByIndex(i).YNode(), tried.YNode())
	}
}

func unmarkProbed(y, tried *yaml.Node) {
	if y.Kind == yaml.ScalarNode && strings.Contains(tried.Value, probe) {
		y.Column = 0
	}
	for i := range min(len(y.Content), len(tried.Content)) {
		unmarkProbed(y.Content[i], tried.Content[i])
	}
}
