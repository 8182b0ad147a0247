package replace_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/transform/replace"
)

// compile takes the specs through JSON once more, as they travel to a worker.
func compile(t rapid.TB, text string) (replace.Rules, error) {
	t.Helper()
	var specs, received []v1alpha1.Replacement
	if err := yaml.UnmarshalStrict([]byte(text), &specs); err != nil {
		t.Fatal(err)
	}
	sent, err := json.Marshal(specs)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(sent, &received); err != nil {
		t.Fatal(err)
	}
	return replace.Compile(received, field.NewPath("spec", "replacements"))
}

func mustCompile(t rapid.TB, text string) replace.Rules {
	t.Helper()
	rules, err := compile(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

// applyPlan treats objects as the only build of a plan.
func applyPlan(rules replace.Rules, objects []*manifest.Object) (replace.Report, error) {
	report, err := rules.Apply(objects, nil)
	if err != nil {
		return report, err
	}
	var ids []manifest.ID
	for _, o := range objects {
		ids = append(ids, o.ID())
	}
	report.Warnings = append(report.Warnings, rules.Idle(report.Matched)...)
	return report, rules.Unmatched(report.Matched, ids)
}

// An outcome lists the pieces of text that change, each followed by what it
// becomes: every other byte must stay. Or it has part of an error.
type outcome struct {
	changes      []string
	err, warning string
}

func changes(pairs ...string) outcome { return outcome{changes: pairs} }

func fails(err string) outcome { return outcome{err: err} }

func (o outcome) warns(warning string) outcome {
	o.warning = warning
	return o
}

func (o outcome) check(t *testing.T, rules string, objects []*manifest.Object) {
	t.Helper()
	want := manifesttest.Text(t, objects...)
	report, err := applyPlan(mustCompile(t, rules), objects)
	if shown := fmt.Sprint(report.Edits, report.Warnings, err); strings.Contains(shown, "hunter") || strings.Contains(shown, "aHVudGVy") {
		t.Errorf("a Secret's value is shown: %s", shown)
	}
	if err != nil || o.err != "" {
		if o.err == "" || fault.ReasonOf(err) != fault.BuildFailed || !strings.Contains(err.Error(), o.err) {
			t.Fatalf("got the error %v, want %q", err, o.err)
		}
		return
	}
	for i := 0; i < len(o.changes); i += 2 {
		if !strings.Contains(want, o.changes[i]) {
			t.Fatalf("no %q in\n%s", o.changes[i], want)
		}
		want = strings.Replace(want, o.changes[i], o.changes[i+1], 1)
	}
	if diff := cmp.Diff(want, manifesttest.Text(t, objects...)); diff != "" {
		t.Error(diff)
	}
	if got := strings.Join(report.Warnings, "\n"); (got == "") != (o.warning == "") || !strings.Contains(got, o.warning) {
		t.Errorf("got the warnings %q, want %q", got, o.warning)
	}
}

// table maps one replacement, without its braces, to its outcome.
type table map[string]outcome

func (cases table) run(t *testing.T, objects string) {
	for rule, want := range cases {
		t.Run(rule, func(t *testing.T) { want.check(t, "[{"+rule+"}]", manifesttest.Objects(t, objects)) })
	}
}

func to(kind, path, options string) string {
	return fmt.Sprintf(", targets: [{select: {kind: %s}, fieldPaths: ['%s'], options: {%s}}]", kind, path, options)
}

func from(kind, path string) string {
	return fmt.Sprintf("source: {kind: %s, fieldPath: '%s'}", kind, path)
}

func TestOneEntrySelectsByExpression(t *testing.T) {
	var text string
	for _, o := range []string{"Deployment deploy1", "Deployment deploy2", "Deployment deploy22", "StatefulSet st1", "Statefulset st2", "DaemonSet st3"} {
		kind, name, _ := strings.Cut(o, " ")
		text += fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {template: {spec: {containers: [{image: of-%[2]s}]}}}}\n", kind, name)
	}
	changes("of-deploy2", "of-deploy1", "of-st1", "of-deploy1", "of-st2", "of-deploy1").check(t, `
- source: {kind: Deployment, name: deploy1, fieldPath: spec.template.spec.containers.0.image}
  targets:
  - select: {kind: Deployment|StatefulSet, name: deploy2|st.*}
    fieldPaths: [spec.template.spec.containers.0.image]`, manifesttest.Objects(t, text))
}

const pod = `
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {port: 8080, ratio: 1.10, count: "3", url: "db:5432", price: $1, none: null, selector: {app: cart}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {tier: front}
spec:
  priority: 1 # low
  hostNetwork: false
  hostname: 'old'
  containers:
  - name: app
    image: docker.io/app:1 # pinned
  - name: proxy
    image: quay.io/proxy:2
`

func TestTypes(t *testing.T) {
	table{
		`sourceValue: "5"` + to("Pod", "spec.priority", ""):                                 changes("1 # low", "5 # low"),
		`sourceValue: high` + to("Pod", "spec.priority", ""):                                changes("1 # low", "high # low"),
		`sourceValue: "true"` + to("Pod", "spec.hostNetwork", ""):                           changes("false", "true"),
		`sourceValue: "0123"` + to("Pod", "spec.hostname", ""):                              changes("'old'", "'0123'"),
		`sourceValue: ""` + to("Pod", "spec.hostname", ""):                                  changes("'old'", "''"),
		`sourceValue: "a: b # c"` + to("Pod", "metadata.labels.tier", ""):                   changes("front", `"a: b # c"`),
		`sourceValue: "5"` + to("Pod", "metadata.labels.8080", "create: true"):              changes("front", `front, "8080": "5"`),
		`sourceValue: x` + to("Pod", "metadata.labels.on", "create: true"):                  changes("front", `front, "on": x`),
		`value: 9007199254740993` + to("Pod", "spec.hostname", ""):                          changes("'old'", "9007199254740993"),
		`value: "5"` + to("Pod", "spec.priority", ""):                                       changes("1 # low", `"5" # low`),
		`value: {a: b}` + to("Pod", "metadata.labels", ""):                                  changes("tier: front", "a: b"),
		`value: [1]` + to("Service", "spec.none", ""):                                       changes("null", "[1]"),
		from("Service", "spec.port") + to("Pod", "spec.priority", ""):                       changes("1 # low", "8080 # low"),
		from("Service", "spec.ratio") + to("Pod", "spec.hostname", ""):                      changes("'old'", "'1.10'"),
		from("Service", "spec.port") + to("Pod", "metadata.labels.p", "create: true"):       changes("front", `front, p: "8080"`),
		from("Service", "spec.port") + to("Service", "spec.p", "create: true"):              changes("cart}}", "cart}, p: 8080}"),
		from("Service", "spec.count") + to("Pod", "spec.priority", ""):                      changes("1 # low", `"3" # low`).warns("becomes a string"),
		from("Service", "spec.selector") + to("Pod", "metadata.labels", ""):                 changes("tier: front", "app: cart"),
		from("Service", "spec.selector") + to("Service", "spec.selector.x", "create: true"): changes("{app: cart}", "{app: cart, x: {app: cart}}"),
	}.run(t, pod)
}

func TestParts(t *testing.T) {
	const images, first = "spec.containers.*.image", "spec.containers.0.image"
	table{
		`sourceValue: v` + to("Pod", first, `delimiter: ":", index: 1`):                                                   changes("app:1", "app:v"),
		`sourceValue: v` + to("Pod", first, `delimiter: ":", index: 7`):                                                   changes("app:1", "app:1:v"),
		`sourceValue: v` + to("Pod", first, `delimiter: /, index: -1`):                                                    changes("docker.io", "v/docker.io"),
		`sourceValue: v` + to("Pod", "spec.containers", `delimiter: /`):                                                   fails("cannot edit a map or a list"),
		from("Service", "spec.selector") + to("Pod", first, `delimiter: /`):                                               fails("cannot write a map or a list"),
		`sourceValue: mirror/$1` + to("Pod", images, `regex: '^docker\.io/(.*)'`):                                         changes("docker.io/app", "mirror/app"),
		`sourceValue: '$1_x${1}0'` + to("Pod", first, `regex: (app)`):                                                     changes("/app:", "/app_xapp0:"),
		`sourceValue: '${n}-$n-${flux}-$HOME-$$1-$'` + to("Pod", first, `regex: '(?P<n>pp)'`):                             changes("/app:", "/app-pp-${flux}-$HOME-$1-$:"),
		`sourceValue: X` + to("Pod", first, `regex: o`):                                                                   changes("docker.io", "dXcker.iX"),
		`sourceValue: "9$1"` + to("Service", "spec.port", `regex: ^8(.*)`):                                                changes("8080", "9080"),
		`sourceValue: X` + to("Pod", images, `regex: ghcr`):                                                               changes().warns(`"ghcr" matches no selected field`),
		`sourceValue: X` + to("Pod", images, `regex: ghcr, optional: true`):                                               changes(),
		from("Service", "spec.price") + to("Pod", first, `regex: (app)`):                                                  changes("/app:", "/$1:"),
		`source: {name: cart, fieldPath: spec.url, options: {delimiter: ":", index: 1}}` + to("Pod", "spec.hostname", ""): changes("'old'", "'5432'"),
		`source: {name: cart, fieldPath: spec.url, options: {delimiter: ":", index: 2}}` + to("Pod", "spec.hostname", ""): fails("has the index 1"),
	}.run(t, strings.Replace(pod, "$1", "'$1'", 1))
}

func TestSourcesAndTargets(t *testing.T) {
	host := to("Pod", "spec.hostname", "")
	table{
		`source: {kind: service}` + host:                                                              changes("'old'", "'cart'"),
		`source: {name: cart, namespace: default}` + host:                                             changes("'old'", "'cart'"),
		`source: {labelSelector: tier=front}` + host:                                                  changes("'old'", "'web'"),
		`source: {version: v1}` + host:                                                                fails("matches 2: Service cart, Pod web"),
		`source: {name: crat}` + host:                                                                 fails("spec.replacements[0].source: {name: crat} matches no object in this build (nearest: Service cart"),
		`source: {name: crat}` + to("Job", "spec.x", "optional: true"):                                changes(),
		`source: {name: crat}` + to("Pod", "spec.x", "optional: true"):                                changes(),
		from("Service", "spec.x") + host:                                                              fails("source: Service cart spec.x: no such field"),
		from("Service", "spec.x") + to("Pod", "spec.hostname", "optional: true"):                      fails("source: Service cart spec.x: no such field"),
		from("Service", "spec.none") + host:                                                           fails("is null"),
		from("Pod", "spec.containers.*.name") + host:                                                  fails("names 2"),
		`sourceValue: x` + to("Pods", "spec.x", ""):                                                   fails("targets[0].select: {kind: Pods} matches no object in the plan (nearest: Pod web"),
		`sourceValue: x` + to("Pod", "spec.containers.*.env.*.value", "create: true"):                 fails("Pod web has no field"),
		`sourceValue: x` + to("Pod", "spec.containers.5.image", "create: true"):                       fails("the next index of spec.containers is 2"),
		`sourceValue: x` + to("Pod", "spec.hostname.x", "create: true"):                               fails("holds no JSON or YAML"),
		`sourceValue: x` + to("Pod", "spec.containers.*.workingDir", "create: true"):                  changes("# pinned", "# pinned\n    workingDir: x", "proxy:2", "proxy:2\n    workingDir: x"),
		`sourceValue: x` + to("Pod", "spec.hostname", "encoding: base64"):                             changes("'old'", "'x'").warns("no effect"),
		`sourceValue: x, targets: [{select: {name: web}, reject: [{}], fieldPaths: [spec.hostname]}]`: changes("'old'", "'x'"),
		`sourceValue: x, targets: [{select: {name: web}, reject: [{kind: Pod}]}]`:                     fails("that reject leaves in"),
	}.run(t, pod)
}

func TestRenaming(t *testing.T) {
	table{
		`sourceValue: x, targets: [{select: {name: a}}]`:                    changes("name: a", "name: x").warns("references to it are not"),
		`sourceValue: b, targets: [{select: {name: a}}]`:                    fails("two objects would be Pod b"),
		`sourceValue: "", targets: [{select: {name: a}}]`:                   fails("without a string as its name"),
		`value: 1, targets: [{select: {name: a}}]`:                          fails("without a string as its name"),
		`value: {}, targets: [{select: {name: a}, fieldPaths: [metadata]}]`: fails("without a string as its name"),
		`value: {a: b}` + to("Pod", "metadata.namespace", "create: true"):   fails("without a string as its namespace"),
	}.run(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: b}}")
}

const secrets = `
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {key: aHVudGVyMg==, other: eA==}
stringData: {password: hunter2, conf: '{"token": "hunter3"}', broken: 'a: *hunter4'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf-gfc87fh65k, labels: {a: old}}
data: {cone: "6"}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {first: a, second: b}}
`

func TestSecretsAndHashes(t *testing.T) {
	table{
		`sourceValue: aHVudGVyOQ==` + to("Secret", "data.key", ""):             changes("aHVudGVyMg==", "aHVudGVyOQ=="),
		`sourceValue: hunter9` + to("Secret", "data.key", ""):                  fails("must be base64"),
		`value: {k: hunter9}` + to("Secret", "data", ""):                       fails("must be base64"),
		`sourceValue: prod` + to("Secret", "data.key", ""):                     changes("aHVudGVyMg==", "prod").warns("does not decode to text"),
		`sourceValue: x` + to("Secret", "data.key", "regex: a"):                fails("a part of it cannot be replaced"),
		`sourceValue: x` + to("Secret", "data.key.inner", "optional: true"):    fails("a part of it cannot be replaced"),
		`sourceValue: hunter9` + to("Secret", "stringData.conf.token", ""):     changes("hunter3", "hunter9"),
		`sourceValue: x` + to("Secret", "stringData.broken.a", ""):             fails("holds no JSON or YAML"),
		`sourceValue: Kiln` + to("Secret", "kind", ""):                         fails("no longer be a Secret"),
		from("Secret", "data.key") + to("Secret", "data.other", ""):            changes("eA==", "aHVudGVyMg=="),
		from("Secret", "stringData.password") + to("Pod", "spec.first", ""):    changes("first: a", "first: hunter2").warns("a Secret's value is copied"),
		from("Secret", "stringData.password") + to("Pod", "metadata.name", ""): fails("identity"),
		from("Secret", "data.other") + to("Secret", "stringData.password", ""): changes("hunter2", "eA==").warns("base64, not its text"),
		from("Secret", "metadata.name") + to("Pod", "spec.first", ""):          changes("first: a", "first: db"),
		`sourceValue: "7"` + to("ConfigMap", "data.cone", ""):                  changes(`"6"`, `"7"`).warns("rolls nothing out"),
		`sourceValue: "6"` + to("ConfigMap", "data.cone", ""):                  changes(),
		`sourceValue: new` + to("ConfigMap", "metadata.labels.a", ""):          changes("a: old", "a: new"),
	}.run(t, secrets)
}

func TestACopyOfACopyStaysHidden(t *testing.T) {
	changes("first: a", "first: x", "second: b", "second: hunter3").warns("copied").check(t,
		"- {"+from("Secret", "stringData.conf.token")+to("Pod", "spec.first", "")+"}\n"+
			"- {"+from("Pod", "spec.first")+to("Pod", "spec.second", "")+"}\n"+
			"- {sourceValue: x"+to("Pod", "spec.first", "")+"}", manifesttest.Objects(t, secrets))
}

func TestEncrypted(t *testing.T) {
	table{
		`sourceValue: x` + to("Secret", "stringData.password", ""):               fails("SOPS"),
		`sourceValue: x` + to("Secret", "stringData.password", "regex: zz"):      fails("SOPS"),
		`sourceValue: x` + to("Secret", "stringData.new", "create: true"):        fails("SOPS"),
		`value: {}` + to("Secret", "stringData", ""):                             fails("SOPS"),
		`sourceValue: x` + to("Secret", "sops.version", ""):                      fails("SOPS"),
		from("Secret", "stringData.password") + to("Secret", "type", ""):         fails("could not be decrypted"),
		`sourceValue: shop` + to("Secret", "metadata.namespace", "create: true"): changes("name: db", "name: db, namespace: shop").warns("MAC"),
	}.run(t, `{apiVersion: v1, kind: Secret, metadata: {name: db}, type: Opaque, stringData: {password: "ENC[AES256_GCM,data:x]"}, sops: {version: 3.9.0}}`)
}

func TestEditsExplain(t *testing.T) {
	report, err := mustCompile(t, "- {sourceValue: '2'"+to("Pod", "spec.containers.*.image", "delimiter: ':', index: 1")+"}\n"+
		"- {value: 1"+to("Secret", "stringData.pin", "create: true")+"}").Apply(manifesttest.Objects(t, pod+"---"+secrets[:strings.Index(secrets, "---")]), nil)
	if err != nil {
		t.Fatal(err)
	}
	const first, second = "spec.replacements[0].targets[0]", "spec.replacements[1].targets[0]"
	if diff := cmp.Diff([]manifest.Edit{
		{Rule: first, Location: "Pod web spec.containers.[name=app].image", Old: `"docker.io/app:1"`, New: `"docker.io/app:2"`},
		{Rule: first, Location: "Pod web spec.containers.[name=proxy].image", Old: `"quay.io/proxy:2"`, New: `"quay.io/proxy:2"`},
		{Rule: second, Location: "Secret db stringData.pin", Old: "(absent)", New: manifest.Hidden},
	}, report.Edits); diff != "" {
		t.Error(diff)
	}
}

func TestWrittenValuesShareNoNodes(t *testing.T) {
	rules := mustCompile(t, "- {value: {a: {b: old}}"+to("Pod|Service", "spec.x", "create: true")+"}\n- {sourceValue: new"+to("Pod", "spec.x.a.b", "")+"}")
	for range 2 {
		objects := manifesttest.Objects(t, pod)
		if _, err := rules.Apply(objects, nil); err != nil {
			t.Fatal(err)
		}
		if service, pod := objects[0].Root.Text("spec", "x", "a", "b"), objects[1].Root.Text("spec", "x", "a", "b"); service != "old" || pod != "new" {
			t.Errorf("the Service has %q and the Pod %q", service, pod)
		}
	}
}

func TestAMatchInOneBuildServesThePlan(t *testing.T) {
	rules := mustCompile(t, "- {"+from("Service", "spec.url")+to("Pod", "spec.hostname", "")+"}")
	var matched []string
	for _, build := range []string{"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", pod} {
		if err := append(rules, rules...).Unmatched(matched, nil); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("before any match, want one error, got %v", err)
		}
		report, err := rules.Apply(manifesttest.Objects(t, build), nil)
		if err != nil {
			t.Fatal(err)
		}
		matched = append(matched, report.Matched...)
	}
	if err := rules.Unmatched(matched, nil); err != nil {
		t.Error(err)
	}
}

func TestCompileNamesTheField(t *testing.T) {
	ok := to("Pod", "a", "")
	for rule, want := range map[string]string{
		ok[2:]:                                              "[0]: give exactly one",
		`value: 1, sourceValue: a` + ok:                     "[0]: give exactly one",
		`value: null` + ok:                                  "[0]: give exactly one",
		`value: 1`:                                          "[0].targets:",
		`value: 1, targets: [null]`:                         "[0].targets[0].select:",
		`source: {name: "("}` + ok:                          "[0].source.name:",
		`source: {fieldPath: a..b}` + ok:                    "[0].source.fieldPath:",
		`source: {options: {regex: a}}` + ok:                "[0].source.options.regex:",
		`source: {options: {optional: true}}` + ok:          "[0].source.options.optional:",
		`source: {options: {delimiter: /, index: -1}}` + ok: "[0].source.options.index:",
		`value: 1, targets: [{select: {}, reject: [{}, {kind: "("}]}]`: "[0].targets[0].reject[1].kind:",
		`value: 1` + to("Pod", "a.[b", ""):                             "[0].targets[0].fieldPaths[0]:",
		`value: 1` + to("Pod", "a", `regex: "("`):                      "[0].targets[0].options.regex:",
		`value: 1` + to("Pod", "a", `regex: a, create: true`):          "[0].targets[0].options.regex: it cannot",
		`value: [1]` + to("Pod", "a", `regex: a`):                      "[0].targets[0].options:",
		`sourceValue: $10` + to("Pod", "a", `regex: (a)`):              "[0].targets[0].options.regex: the value uses the group $10",
	} {
		_, err := compile(t, "[{"+rule+"}]")
		if fault.ReasonOf(err) != fault.InvalidPlan || !strings.HasPrefix(err.Error(), "spec.replacements"+want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}
