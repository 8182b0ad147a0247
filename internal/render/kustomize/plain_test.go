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
	const nested = "-- sub/kustomization.yaml --\nresources: [in.yaml]\n-- sub/in.yaml --\n" + configMap
	for name, c := range map[string]struct {
		files        string
		reason       fault.Reason
		place, cause string
	}{
		"values file":   {"-- values.yaml --\nreplicas: 3\n", fault.BuildFailed, "values.yaml:1:", "not a Kubernetes manifest"},
		"no apiVersion": {input + "kind: Pod\nmetadata: {name: a}\n", fault.BuildFailed, "in.yaml:1:", "apiVersion"},
		"duplicate":     {input + configMap + "-- z.yaml --\n\n" + configMap, fault.BuildFailed, "z.yaml:2:", "in.yaml:1"},
		"built twice":   {input + configMap + nested, fault.BuildFailed, "in.yaml:1:", "also built by a kustomization"},
		"ignored input": {"-- .sourceignore --\nin.yaml\n" + nested, fault.BuildFailed, "sub/in.yaml", ".sourceignore leaves it out"},
		"broken JSON":   {"-- a.json --\n{\"apiVersion\": \"v1\", \"kind\": ", fault.BuildFailed, "a.json", ""},
		"JSON, no kind": {"-- a.json --\n{\"apiVersion\": \"v1\", \"metadata\": {}}", fault.BuildFailed, "a.json:1:", "missing kind"},
		"all ignored":   {"-- .sourceignore --\n*\n" + input + configMap, fault.InvalidTarget, ".", ".sourceignore"},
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

func TestPlainLeavesOut(t *testing.T) {
	object := func(file, name string) string {
		return "-- " + file + " --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
	}
	kept := object("app/a.yaml", "a")
	for name, c := range map[string]struct {
		files   string
		exclude []string
		want    string
	}{
		"ignored in the target": {files: "-- app/.sourceignore --\r\noff.yaml\r\n" + object("app/deep/off.yaml", "off"), want: "a"},
		"ignored above it":      {files: "-- .sourceignore --\n/app/old/\n/b.yaml\n" + object("app/old/x.yaml", "x") + object("app/b.yaml", "b"), want: "a b"},
		"included again": {
			files: "-- .sourceignore --\n/*\n!/app/a.yaml\n-- app/x/.sourceignore --\n!y.yaml\n" + object("app/x/y.yaml", "yy") + object("app/x/z.yaml", "z"), want: "a yy",
		},
		"an ignored kustomization": {files: "-- app/.sourceignore --\nsub/\n-- app/sub/kustomization.yaml --\nresources: [missing]\n", want: "a"},
		"a byte-order mark":        {files: "-- app/.sourceignore --\n\ufeffb.yaml\n" + object("app/b.yaml", "b"), want: "a b app/.sourceignore starts with a byte-order mark"},
		"old Mac line ends":        {files: "-- app/.sourceignore --\nb.yaml\rc.yaml\n" + object("app/b.yaml", "b"), want: "a b app/.sourceignore has lines that end in CR alone"},
		"excluded": {
			files:   "-- app/x/values.yaml --\nreplicas: 1\n" + object("app/old/x.yaml", "x") + object("app/older/b.yaml", "b"),
			exclude: []string{"**/values.yaml", "./app/old/"}, want: "a b",
		},
		"Argo CD's marker": {files: object("app/off.yaml", "off") + "# +argocd:skip-file-rendering\n", want: "a"},
		"other JSON": {
			files: "-- app/renovate.json --\n{\"extends\": []}\n-- app/tsconfig.json --\n// a comment\n{}\n-- app/list.json --\n[1]\n-- app/panel.json --\n{\"kind\": \"row\"}\n", want: "a",
		},
		"nested kustomizations": {
			files: "-- app/sub/kustomization.yaml --\nnamePrefix: p-\nresources: [in.yaml]\n" + object("app/sub/in.yaml", "b") + object("app/sub/unlisted.yaml", "c") +
				"-- app/z/z/kustomization.yml --\nresources: [../../../base]\n-- base/kustomization.yaml --\nresources: [in.yaml]\n" + object("base/in.yaml", "d"),
			want: "a d p-b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := BuildPlain(tree(kept+c.files), vfs.Source+"/app", defaults(), c.exclude...)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, o := range result.Objects {
				got = append(got, o.ID().Name)
			}
			for _, warning := range result.Warnings {
				start, _, _ := strings.Cut(warning, ",")
				got = append(got, start)
			}
			wantText(t, "objects and warnings", c.want, strings.Join(got, " "))
		})
	}
}
