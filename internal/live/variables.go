package live

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// variables are those of a Kustomization's postBuild, as they would be once the render is applied. Nil ones substitute nothing.
type variables struct {
	values map[string]string
	// secrets are the values that came from a Secret, or that the render does not have in the clear. Each has an expression that gives it.
	secrets     map[string]string
	secretNames []string
}

func (k *comparison) variablesOf(ctx context.Context, d *directory) (*variables, error) {
	postBuild := d.owner.Root.Get("spec", "postBuild")
	if postBuild == nil {
		return nil, nil
	}
	v := &variables{values: map[string]string{}, secrets: map[string]string{}}
	for _, ref := range postBuild.Elements("substituteFrom") {
		id := manifest.ID{Kind: ref.Text("kind"), Namespace: d.owner.ID.Namespace, Name: ref.Text("name")}
		found, err := k.get(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("its variables are not known: %w", err)
		}
		rendered, inRender := k.rendered[id]
		if found == nil && !inRender && ref.Text("optional") != "true" {
			return nil, fmt.Errorf("it takes variables from %s, which neither the cluster nor the render has", id)
		}
		var inCluster map[string]string
		if found != nil {
			inCluster, _, _ = unstructured.NestedStringMap(found.Object, "data")
		}
		if err := v.addFrom(id, rendered, inCluster, k); err != nil {
			return nil, err
		}
	}
	inCluster := map[string]string{}
	if d.live != nil {
		inCluster = stringsOf(d.live.Root.Get("spec", "postBuild", "substitute"))
	}
	v.addRendered(stringsOf(postBuild.Get("substitute")), inCluster)
	if len(v.values) == 0 && postBuild.Text("substituteStrategy") != "Always" {
		return nil, nil
	}
	// An expression may give a part of a secret, or change its letters.
	for _, o := range d.Objects {
		for _, match := range expression.FindAllString(string(o.Text), -1) {
			if value, _ := v.evaluate(match); value != "" && slices.ContainsFunc(v.secretNames, func(name string) bool { return strings.Contains(match, name) }) {
				v.addSecret(value, match)
			}
		}
	}
	return v, nil
}

func (v *variables) evaluate(text string) (string, error) {
	return envsubst.Eval(text, func(name string) (string, bool) { return v.values[name], true })
}

// addFrom adds the keys of a ConfigMap or a Secret. rendered has no text if the render lacks the object.
func (v *variables) addFrom(id manifest.ID, rendered manifest.Rendered, inCluster map[string]string, k *comparison) error {
	if id.IsSecret() {
		for name, encoded := range inCluster {
			value, _ := base64.StdEncoding.DecodeString(encoded)
			v.set(name, string(value), true)
		}
		return nil
	}
	// Such a marker lets the cluster's object have further keys, or other values.
	marked := bytes.Contains(rendered.Text, []byte(fluxGroup+"/ssa")) || bytes.Contains(rendered.Text, []byte(fluxGroup+"/reconcile"))
	if rendered.Text == nil || marked {
		for name, value := range inCluster {
			v.set(name, value, false)
		}
	}
	if rendered.Text == nil {
		return nil
	}
	roots, err := yamltext.ParseObject(rendered.Text, k.limits)
	if err == nil && (!marked || inCluster == nil || strings.EqualFold(roots[0].Text("metadata", "annotations", fluxGroup+"/ssa"), "Merge")) {
		v.addRendered(stringsOf(roots[0].Get("data")), inCluster)
	}
	return err
}

// addRendered takes the cluster's value for one that is encrypted, or that still refers to a variable.
func (v *variables) addRendered(rendered, inCluster map[string]string) {
	for name, value := range rendered {
		if current, known := inCluster[name]; known && (strings.Contains(value, "${") || sensitive.IsEncryptedValue(value)) {
			v.set(name, current, true)
		} else {
			v.set(name, value, false)
		}
	}
}

func (v *variables) set(name, value string, secret bool) {
	if v.values[name] = strings.ReplaceAll(value, "\n", ""); secret && v.values[name] != "" {
		v.secretNames = append(v.secretNames, name)
		v.addSecret(v.values[name], "${"+name+"}")
	}
}

// addSecret keeps the same one of several expressions for a value, in whatever order they come.
func (v *variables) addSecret(value, expression string) {
	v.secrets[value] = min(expression, cmp.Or(v.secrets[value], expression))
}

func stringsOf(n *yamltext.Node) map[string]string {
	values := map[string]string{}
	if n != nil {
		for _, f := range n.Fields {
			values[f.Key.Value] = f.Value.Value
		}
	}
	return values
}

var expression = regexp.MustCompile(`\$\{[^{}]*\}`)

// substitute does what Flux does. In an object that the render has substituted already, an expression is either a
// variable that only the cluster has or literal text. It is taken for text if the cluster's object has it too.
func (v *variables) substitute(o *object, already bool, current func() (*object, error)) (*object, error) {
	const marker = fluxGroup + "/substitute"
	if v == nil || o.GetLabels()[marker] == "disabled" || o.GetAnnotations()[marker] == "disabled" {
		return o, nil
	}
	text, err := yaml.Marshal(o.Object)
	if err != nil || !bytes.Contains(text, []byte("$")) {
		return o, err
	}
	if !already {
		substituted, err := v.evaluate(string(text))
		if err != nil {
			return nil, err
		}
		return decode([]byte(substituted))
	}
	// An object that cannot be read is reported when it is compared.
	literal := ""
	if found, _ := current(); found != nil {
		literal = fmt.Sprint(found.Object)
	}
	return decode([]byte(expression.ReplaceAllStringFunc(string(text), func(match string) string {
		if value, err := v.evaluate(match); err == nil && !strings.Contains(literal, match) {
			return value
		}
		return match
	})))
}

// isSecret reports whether a text has the value of a secret variable in it.
func (v *variables) isSecret(text string) bool {
	if v == nil {
		return false
	}
	for secret := range v.secrets {
		if strings.Contains(text, secret) {
			return true
		}
	}
	return false
}

func (v *variables) secretIn(o *object) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(scalarsOf(o))), v.isSecret)
}
