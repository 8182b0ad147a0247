package kustomize

import (
	"bytes"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
)

func TestPlain(t *testing.T) {
	files := tree(`-- README.md --
Not a manifest.
-- .sops.yaml --
creation_rules: []
-- a.yml --
# kept
kind: ConfigMap
apiVersion: v1
metadata: {name: a}
data: {fan: on, day: 2031-04-05, size: EDIT}
---
-- deep/er/b.json --
{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}]}
-- z.yaml --
apiVersion: pottery.example/v1
kind: GuestList
items:
`)
	opts := defaults()
	opts.Edit = func(_ string, text []byte) ([]byte, error) {
		return bytes.ReplaceAll(text, []byte("EDIT"), []byte("'big'")), nil
	}
	const want = `# kept
kind: ConfigMap
apiVersion: v1
metadata: {name: a}
data: {fan: "on", day: "2031-04-05", size: 'big'}
---
apiVersion: v1
kind: Pod
metadata:
  name: b
warning: a.yml:5: YAML readers disagree on bare ` + "`on`" + `, which is rendered as a string: quote it, or write true or false for a boolean
warning: z.yaml:1: GuestList was dropped: a kind that ends in List is replaced by its items, and it has none
`
	// The second round shows that changing a result leaves the cached source alone.
	for range 2 {
		result, err := BuildPlain(files, vfs.Source, opts)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, "output", want, transcript(t, result))
		result.Objects[0].Root.Get("data", "size").Value = "changed"
	}
}

func TestPlainRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		files        string
		reason       fault.Reason
		place, cause string
	}{
		"values file":   {"-- values.yaml --\nreplicas: 3\n", fault.BuildFailed, "values.yaml:1:", "not a Kubernetes manifest"},
		"no apiVersion": {input + "kind: Pod\nmetadata: {name: a}\n", fault.BuildFailed, "in.yaml:1:", "apiVersion"},
		"duplicate":     {input + configMap + "-- z.yaml --\n\n" + configMap, fault.BuildFailed, "z.yaml:2:", "in.yaml:1"},
		"kustomization": {input + configMap + "-- sub/kustomization.yaml --\n", fault.InvalidTarget, "sub/kustomization.yaml", "plain"},
		"nothing":       {"-- README.md --\n", fault.InvalidTarget, ".", "no manifest"},
		"too many":      {input + configMap + "---\n" + strings.Replace(configMap, ": a", ": b", 1), fault.LimitExceeded, ".", "--max-objects"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := defaults()
			opts.Limits.Objects = 1
			_, err := BuildPlain(tree(c.files), vfs.Source, opts)
			wantError(t, err, c.reason, c.place, c.cause)
		})
	}
}
