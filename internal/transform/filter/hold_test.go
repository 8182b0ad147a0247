package filter_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/transform/filter"
)

func pathsOf(held []filter.Held) string {
	var paths []string
	for _, h := range held {
		paths = append(paths, h.Path)
	}
	return strings.Join(paths, " ")
}

func TestChangeFilters(t *testing.T) {
	const (
		images = `{include: ["c.*.image"]}`
		two    = "c: [{name: a, image: a1, cpu: 1}, {name: b, image: b1}]"
	)
	for _, c := range []struct{ name, rules, published, next, want, held string }{
		{"changed", `{exclude: [l.v]}`, "l: {v: 1, w: 1}", "l: {v: 2, w: 2}", "l: {v: 1, w: 2}", "l.v"},
		{"unchanged", `{exclude: [l.v]}`, "l: {v: 1, w: 1}", "l: {v: 1.0, w: 2}", "l: {v: 1, w: 2}", ""},
		{"removed", `{exclude: [l.v]}`, "l: {u: 1, v: 1, w: 1}", "l: {u: 1, w: 1}", "l: {u: 1, v: 1, w: 1}", "l.v"},
		{"added with its parent", `{exclude: [l.v]}`, "", "l: {v: 1}", "", "l"},
		{"added to null", `{exclude: [l.v]}`, "l: null", "l: {v: 1}", "l: null", "l"},
		{"parent removed", `{exclude: [l.v]}`, "l: {v: 1, w: 1}", "", "l: {v: 1}", "l"},
		{"free parent removed", `{exclude: [l.v]}`, "l: {w: 1}", "", "", ""},
		{"free empty map", `{exclude: [l.v]}`, "", "l: {}", "l: {}", ""},
		{"type changes around a held field", `{exclude: [l.v]}`, "l: {v: 1}", "l: text", "l: {v: 1}", "l"},
		{"included with its parents", `{include: [r.l.cpu]}`, "", "r: {l: {cpu: 1, mem: 1}, e: {}}", "r: {l: {cpu: 1}}", "r.l.mem r.e"},
		{"included removal", `{include: [r.cpu]}`, "r: {cpu: 1}", "", "", ""},
		{"not selected", `{select: {kind: Pod}, exclude: [v]}`, "v: 1", "v: 2", "v: 2", ""},
		{"entries intersect", `{include: [a, b]}, {include: [b, c]}, {exclude: [a]}`, "a: 1\nb: 1\nc: 1", "a: 2\nb: 2\nc: 2", "a: 1\nb: 2\nc: 1", "a c"},
		{
			"pairs by name", images, two, "c: [{name: b, image: b2}, {name: a, image: a2, cpu: 2}]",
			"c: [{name: a, image: a2, cpu: 1}, {name: b, image: b2}]", "c c.[name=a].cpu",
		},
		{"no half element comes", images, "c: []", "c: [{name: a, image: a1}]", "c: []", "c.[name=a]"},
		{"no half element goes", images, two, "c: [{name: a, image: a1, cpu: 1}]", two, "c.[name=b]"},
		{"whole elements come and go", `{include: ["c.*.*"]}`, two, "c: [{name: z}]", "c: [{name: z}]", ""},
		{"a free element goes whole", `{exclude: ["c.*.image"]}`, two, "c: [{name: b, image: b2}]", "c: [{name: b, image: b1}]", "c.[name=b].image"},
		{"a new element lacks held fields", `{exclude: ["c.*.cpu"]}`, "", "c: [{name: a, cpu: 1}]", "c: [{name: a}]", "c.[name=a].cpu"},
		{"held element", `{exclude: ["c.[name=a]"]}`, two, "c: [{name: b, image: b2}]", "c: [{name: a, image: a1, cpu: 1}, {name: b, image: b2}]", "c.[name=a]"},
		{"held merge key", `{exclude: ["ports.*.port"]}`, "ports: [{port: 80}]", "ports: [{port: 81}]", "ports: [{port: 80}]", "ports.[port=80] ports.[port=81]"},
		{"named port", `{include: ["ports.*.port"]}`, "ports: [{name: h, port: 80, t: 1}]", "ports: [{name: h, port: 81, t: 2}]", "ports: [{name: h, port: 81, t: 1}]", "ports.[port=81].t"},
		{"argument", `{exclude: ["args.[=-v.*]"]}`, "args: [a, -v1, b]", "args: [z, a, -v2, b]", "args: [z, a, -v1, b]", "args.2"},
		{"argument replaced by another", `{exclude: ["args.[=-v.*]"]}`, "args: [-v1]", "args: [z]", "args: [z, -v1]", "args.1"},
		{
			"no merge key", `{exclude: ["r.*.t"]}`, "r: [{host: a, t: 1}, {host: b, t: 2}]", "r: [{host: b, t: 8}, {host: a, t: 9}]",
			"r: [{host: b, t: 2}, {host: a, t: 1}]", "r.0.t r.1.t",
		},
		{"encrypted, held", `{exclude: [v]}`, "v: 1\nd: E1\nsops: {mac: 1}", "v: 2\nd: E2\nsops: {mac: 2}", "v: 1\nd: E1\nsops: {mac: 1}", "v d sops.mac"},
		{"encrypted, free", `{include: [d]}`, "v: 1\nd: E1\nsops: {mac: 1}", "v: 1\nd: E2\nsops: {mac: 2}", "v: 1\nd: E2\nsops: {mac: 2}", ""},
		{"encrypted for new keys", `{include: [d]}`, "sops: {age: 1}", "sops: {age: 2}", "sops: {age: 1}", "sops.age"},
	} {
		t.Run(c.name, func(t *testing.T) {
			published, next := kiln(t, c.published), kiln(t, c.next)
			held := mustCompile(t, "["+c.rules+"]").Hold(published.Root, next)
			sameValue(t, next, kiln(t, c.want))
			sameValue(t, published, kiln(t, c.published))
			if got := pathsOf(held); got != c.held {
				t.Errorf("held %q, want %q", got, c.held)
			}
		})
	}
}

const publishedText = `# The shop.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  labels:
    # Set by the chart.
    chart: 'cart-1' # noisy
    app: cart
spec:
  replicas: 0x2 # by hand

  containers:
  # The main one.
  - name: app
    image: app:1
    args: [a, b]
`

func TestHeldChangesMakeNoDiff(t *testing.T) {
	for rules, edits := range map[string][]string{
		`- exclude: [metadata.labels.chart, spec.replicas]`: {
			"    # Set by the chart.\n    chart: 'cart-1' # noisy\n    app: cart\n", "    app: cart\n    # Other words.\n    chart: \"cart-2\"\n",
			"0x2 # by hand", "2",
		},
		`- include: [spec.containers.*.image]`: {
			"# The shop.", "# Our shop.", "name: cart", `name: "cart" # new`, "  # The main one.\n", "", "by hand\n\n", "by hand\n",
			"args: [a, b]", "args:\n    - b\n    - c\n  - name: side\n    image: side:1",
		},
	} {
		next := manifesttest.Objects(t, strings.NewReplacer(append(edits, "app:1", "app:2 # free")...).Replace(publishedText))[0]
		mustCompile(t, rules).Hold(manifesttest.Objects(t, publishedText)[0].Root, next)
		if diff := cmp.Diff(strings.Replace(publishedText, "app:1", "app:2 # free", 1), manifesttest.Text(t, next)); diff != "" {
			t.Errorf("%s:\n%s", rules, diff)
		}
	}
}

func TestIdentityFollowsTheNewObject(t *testing.T) {
	configMap := func(name, cone string) *manifest.Object {
		return manifesttest.Objects(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}, data: {cone: "+cone+"}}")[0]
	}
	rules, next := mustCompile(t, `- exclude: ["*"]`), configMap("recipe-bbbbbbbbbb", "new")
	held := rules.Hold(configMap("recipe-gfc87fh65k", "old").Root, next)
	sameValue(t, next, configMap("recipe-bbbbbbbbbb", "old"))
	if len(held) != 1 || held[0].Value != next.Root.Get("data", "cone") {
		t.Errorf("held %v", held)
	}
	if got := rules.HoldWarnings(next, held); len(got) != 1 || !strings.Contains(got[0], "roll nothing out") {
		t.Errorf("got the warnings %q", got)
	}
}

func TestDangling(t *testing.T) {
	gone := []manifest.ID{
		{Kind: "ConfigMap", Namespace: "shop", Name: "conf-gfc87fh65k"},
		{Kind: "Service", Namespace: "shop", Name: "cart"},
		{Kind: "Secret", Namespace: "other", Name: "tls"},
	}
	var index filter.Gone
	for _, id := range gone {
		index.Add("cart", id)
	}
	for _, c := range []struct{ published, next, want string }{
		{"envFrom: [{configMapRef: {name: conf-gfc87fh65k}}]", "envFrom: [{configMapRef: {name: conf-bbbbbbbbbb}}]", "ConfigMap shop/conf-gfc87fh65k"},
		{"volumes: [{name: v, configMap: {name: conf-gfc87fh65k}}]", "", "ConfigMap shop/conf-gfc87fh65k"},
		{"args: [--config=shop/conf-gfc87fh65k]", "args: [x]", "ConfigMap shop/conf-gfc87fh65k"},
		{"args: [/etc/conf-gfc87fh65k.yaml]", "args: [x]", "ConfigMap shop/conf-gfc87fh65k"},
		{"args: [web-conf-gfc87fh65k]", "args: [x]", ""},
		{"backend: {service: {name: cart}}", "backend: {service: {name: x}}", "Service shop/cart"},
		{"upstream: cart", "upstream: x", "Service shop/cart"},
		{"upstream: cart-2", "upstream: x", ""},
		{"upstream: x", "upstream: cart", ""},
		{"ref: {kind: Deployment, name: cart}", "ref: {kind: Deployment, name: x}", ""},
		{"ref: {kind: Service, name: cart}", "ref: {kind: Deployment, name: cart}", "Service shop/cart"},
		{"serviceAccountName: cart", "", ""},
		{"labels: {app: cart}\ncontainers: [{name: cart, image: cart}]", "", ""},
		{"secretName: tls", "", ""},
		{"secretRef: {namespace: other, name: tls}", "secretRef: {namespace: other, name: x}", "Secret other/tls"},
	} {
		next := kiln(t, c.next)
		held := mustCompile(t, "- include: [nothing]").Hold(kiln(t, c.published).Root, next)
		if err := index.Dangling("elsewhere", next.ID(), held); err != nil {
			t.Errorf("%s: in another directory: %v", c.published, err)
		}
		err := index.Dangling("cart", next.ID(), held)
		if (err == nil) != (c.want == "") || err != nil && (fault.ReasonOf(err) != fault.ChangeFilterConflict || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", c.published, err, c.want)
		}
	}
}
