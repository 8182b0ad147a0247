package kustomize

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Each object is on line 1 of in.yaml, unless it has line breaks.
func pod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {" + spec + "}}"
}

func container(fields string) string { return pod("containers: [{name: c, " + fields + "}]") }

func custom(spec string) string {
	return "{apiVersion: pottery.example/v1, kind: Kiln, metadata: {name: a}, spec: {" + spec + "}}"
}

func service(ports string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [" + ports + "]}}"
}

// patches writes one entry to a line, from line 3 of the kustomization. A JSON patch is for every object.
func patches(texts ...string) string {
	entries := "patches:\n"
	for _, text := range texts {
		target := ""
		if strings.HasPrefix(text, "-") {
			target = ", target: {name: a}"
		}
		entries += fmt.Sprintf("- {patch: %q%s}\n", text, target)
	}
	return entries
}

func sideEffectsOf(result Result) []string {
	return slices.DeleteFunc(slices.Clone(result.Warnings), func(w string) bool { return strings.Contains(w, "is deprecated") })
}

func TestSideEffects(t *testing.T) {
	const (
		twoPorts  = "ports: [{name: api, containerPort: 80}, {name: metrics, containerPort: 80}]"
		inits     = "initContainers: [{name: one}, {name: two}, {name: three}]"
		env       = "env: [{name: HOST, value: h}, {name: URL, value: $(HOST)/a}]"
		vars      = "vars: [{name: V, objref: {apiVersion: v1, kind: Pod, name: a}, fieldref: {fieldpath: spec.priority}}]\n"
		dns       = "{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}"
		tlsSecret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/tls}"
		// kilnSchema makes spec.l of a Kiln a merged list.
		kilnSchema = `openapi: {path: kiln.json}
-- kiln.json --
{"definitions": {"Kiln": {"x-kubernetes-group-version-kind": [{"group": "pottery.example", "version": "v1", "kind": "Kiln"}],
"properties": {"spec": {"properties": {"l": {"type": "array", "items": {"type": "object"},
"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}}}}}}}
`
	)
	touch := patches(pod("hostname: h"))
	selecting := func(target, patch string) string {
		return fmt.Sprintf("patches:\n- {patch: %q, target: %s}\n", patch, target)
	}
	// want has the beginning of each warning, and is empty where there must be none.
	for name, c := range map[string]struct{ object, kustomization, want string }{
		"lost: port": {container(twoPorts), touch,
			"in.yaml:1: Pod a: spec.containers.[name=c].ports.[name=api] is dropped by the patch at kustomization.yaml:3"},
		"a Secret's value in braces": {"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: {hunter2}}}", "",
			"in.yaml:1: Secret a: stringData.password is null"},
		"lost: repeated variable": {container("env: [{name: A, value: a}, {name: A, value: b}]"), touch, "in.yaml:1: Pod a: spec.containers.[name=c].env."},
		"lost: mount":             {container("volumeMounts: [{name: a, mountPath: /m}, {name: b, mountPath: /m}]"), touch, "in.yaml:1: Pod a: spec.containers.[name=c].volumeMounts."},
		"lost: host alias":        {pod("hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]"), touch, "in.yaml:1: Pod a: spec.hostAliases."},
		"lost: port of the patch": {container("image: i"), patches(container(twoPorts)), "kustomization.yaml:3: Pod a: spec.containers.[name=c].ports."},
		"lost: port like one that a JSON patch added": {container("ports: [{name: api, containerPort: 80}]"),
			patches("- {op: add, path: /spec/containers/0/ports/-, value: {name: metrics, containerPort: 80}}", pod("hostname: h")),
			"in.yaml:1: Pod a: spec.containers.[name=c].ports.[name=api] is dropped by the patch at kustomization.yaml:4"},
		"harmless: one port for two protocols": {service(dns), patches(service("{name: web, port: 80}")), ""},
		"lost: port beside the patch's":        {service("{name: tcp, port: 53}"), patches(service("{name: udp, port: 53, protocol: UDP}")), "kustomization.yaml:3: Service a: spec.ports.[name=udp] is dropped"},
		"lost: element without a key":          {container("env: [{name: A}, {value: b}]"), touch, "in.yaml:1: Pod a: spec.containers.[name=c].env.[name=A] is dropped"},
		"lost: absent value":                   {custom("a: , b: null"), patches(custom("c: 1")), "in.yaml:1: Kiln a: spec.a has no value, so kustomize drops it"},
		"lost: absent datum":                   {configMap + "data:\n  a:\n", patches(configMap), "in.yaml:6: ConfigMap a: data.a has no value"},
		"lost: key of a JSON patch":            {custom(""), patches("- {op: add, path: /spec/at, value: {x: 1, y: 2}}"), "kustomization.yaml:3: Kiln a: spec.at.y is not in the output"},
		"lost: field under a generator": {configMap + "immutable: true\ndata: {a: b}\n", "configMapGenerator: [{name: a, behavior: merge, literals: [a=c]}]\n",
			"in.yaml:5: ConfigMap a: immutable is dropped by the generator at kustomization.yaml:2"},
		"lost: a Secret's type": {tlsSecret, "secretGenerator: [{name: a, behavior: merge, literals: [a=c]}]\n", "kustomization.yaml:2: Secret a: type becomes Opaque"},
		"lost: a generated Secret's type": {configMap, "secretGenerator:\n- {name: b, type: example.com/b, options: {disableNameSuffixHash: true}}\n- {name: b, behavior: merge, options: {disableNameSuffixHash: true}}\n",
			"kustomization.yaml:4: Secret b: type becomes Opaque"},
		"harmless: a repeated type":   {tlsSecret, "secretGenerator: [{name: a, behavior: merge, type: kubernetes.io/tls}]\n", ""},
		"harmless: a type on purpose": {tlsSecret, "secretGenerator: [{name: a, behavior: merge, type: Opaque}]\n", ""},
		"harmless: a replaced Secret": {tlsSecret, "secretGenerator: [{name: a, behavior: replace}]\n", ""},
		"lost: container under a schema without Pods": {pod("containers: [{name: a}, {name: b}]"), patches(pod("containers: [{name: b}]")) + "openapi: {path: s.json}\n",
			"in.yaml:1: Pod a: spec.containers.[name=a] is dropped"},
		"ignored: change of a port":        {service("{port: 80, targetPort: 1}"), patches(service("{port: 80, protocol: TCP, targetPort: 2}")), "kustomization.yaml:3: Service a: spec.ports.[port=80].targetPort keeps its old value"},
		"ignored: change without protocol": {service("{port: 80, protocol: TCP, targetPort: 1}"), patches(service("{port: 80, targetPort: 2}")), "kustomization.yaml:3: Service a: spec.ports.[port=80].targetPort keeps its old value"},
		"ignored: deletion of a port":      {service("{port: 80, protocol: TCP}, {port: 81, protocol: TCP}"), patches(service("{port: 80, $patch: delete}")), "kustomization.yaml:3: Service a: spec.ports.[port=80] is not deleted"},
		"ignored: deletion with protocol":  {service("{port: 80}, {port: 81}"), patches(service("{port: 80, protocol: TCP, $patch: delete}")), "kustomization.yaml:3: Service a: spec.ports.[port=80] is not deleted"},
		"ignored: directive in a custom list": {custom("l: [{name: a}, {name: b}]"), patches(custom("l: [{name: a, $patch: delete}]")),
			"kustomization.yaml:3: Kiln a: spec.l.[name=a].$patch is a directive"},
		"ignored: order directive":    {pod(inits), patches(pod("$setElementOrder/initContainers: [{name: two}, {name: one}]")), "kustomization.yaml:3: Pod a: spec.$setElementOrder/initContainers is a directive"},
		"ignored: removal of a label": {configMap + "  labels: {a: b, c: d}\n", selecting("{name: a}", "{kind: K, metadata: {name: a, labels: {a: null}}}"), "kustomization.yaml:3: ConfigMap a: metadata.labels.a is not removed"},
		"retyped: boolean":            {custom(`a: "true"`), patches(custom("a: false")), "kustomization.yaml:3: Kiln a: spec.a is a boolean in the patch, but becomes a string"},
		"retyped: port":               {service(`{port: 80, targetPort: "http"}`), patches(service("{port: 80, targetPort: 81}")), "kustomization.yaml:3: Service a: spec.ports.[port=80].targetPort is a number"},
		"retyped: absent value":       {custom("a: "), "", "in.yaml:1: Kiln a: spec.a is null, and kustomize turns it into a string"},
		"retyped: annotation":         {configMap + "  annotations: {a: null}\n", "", "in.yaml:5: ConfigMap a: metadata.annotations.a is null"},
		"retyped: var":                {pod(`priority: 2, containers: [{name: c, args: [$(V), x$(V)]}]`), vars, "in.yaml:1: Pod a: spec.containers.[name=c].args.0 is a string, and the var V turns it into a number"},
		"retyped: dollars":            {pod(`priority: 2, containers: [{name: c, args: [echo $$, $$(V), x$(V)]}]`), vars, "in.yaml:1: Pod a: spec.containers.[name=c].args.0 has $$"},
		"reordered: init containers":  {pod(inits), patches(pod("initContainers: [{name: three, image: i}]")), "in.yaml:1: Pod a: spec.initContainers.[name=three] now runs before one"},
		"reordered: by a second patch": {pod("initContainers: [{name: one}]"), patches(pod("initContainers: [{name: zero}]"), pod("initContainers: [{name: one, image: i}]")),
			"in.yaml:1: Pod a: spec.initContainers.[name=one] now runs before zero, as kustomize puts the elements that the patch at kustomization.yaml:4"},
		"reordered: reference":     {container(env), patches(container("env: [{name: URL, value: $(HOST)/b}]")), "in.yaml:1: Pod a: spec.containers.[name=c].env.[name=URL] now comes before HOST"},
		"reordered: new reference": {container(env), patches(container("env: [{name: NEW, value: $(URL)}]")), "kustomization.yaml:3: Pod a: spec.containers.[name=c].env.[name=NEW] now comes before URL"},
		"reordered: webhooks": {"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: one}, {name: two}]}",
			selecting("{name: a}", "{kind: K, metadata: {name: a}, webhooks: [{name: two, timeoutSeconds: 1}]}"), "in.yaml:1: MutatingWebhookConfiguration a: webhooks.[name=two] now runs before one"},
		"a Secret's value in a key": {"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password:hunter2}}", selecting("{name: a}", "{kind: K, metadata: {name: a}}"),
			"in.yaml:1: Secret a: stringData.(hidden) has no value"},
		"lost: field under a generator, after a patch": {configMap + "immutable: true\n", "components: [patch, merge]\n" +
			"-- patch/kustomization.yaml --\nkind: Component\n" + patches(configMap) +
			"-- merge/kustomization.yaml --\nkind: Component\nconfigMapGenerator: [{name: a, behavior: merge}]\n",
			"in.yaml:5: ConfigMap a: immutable is dropped by the generator at merge/kustomization.yaml:2"},
		"lost: container, by the second patch": {pod("containers: [{name: a}, {name: b}]"), patches(pod("hostname: h"), pod("containers: [{name: b}]")) + "openapi: {path: s.json}\n",
			"in.yaml:1: Pod a: spec.containers.[name=a] is dropped by the patch at kustomization.yaml:4"},
		"ignored: removal of a port's field": {service("{port: 80, protocol: TCP, nodePort: 1}"), patches(service("{port: 80, nodePort: null}")),
			"kustomization.yaml:3: Service a: spec.ports.[port=80].nodePort keeps its old value"},
		"ignored: replacement of an element": {container("image: i, args: [a]"), patches(container("$patch: replace, image: j")),
			"kustomization.yaml:3: Pod a: spec.containers.[name=c].$patch is a directive that kustomize does not follow here, so the old value stays"},
		"ignored: replacement of the object": {pod("hostname: a, subdomain: b"), patches("{apiVersion: v1, kind: Pod, metadata: {name: a}, $patch: replace, spec: {hostname: h}}"),
			"kustomization.yaml:3: Pod a: $patch is a directive"},
		"lost: replacement of an absent list": {container("image: i"), patches(container("env: [{name: A}, {$patch: replace}]")),
			"kustomization.yaml:3: Pod a: spec.containers.[name=c].env has the directive of the patch at kustomization.yaml:3 as an element"},
		"lost: before a patch names the list": {container("env: [{name: A}, {value: b}]"), patches(pod("hostname: h"), container("env: []")),
			"in.yaml:1: Pod a: spec.containers.[name=c].env.[name=A] is dropped by the patch at kustomization.yaml:3"},

		"asked: null":                      {custom("a: 1, b: {c: 2}"), patches(custom("a: null, b: {$patch: delete}")), ""},
		"asked: replaced map":              {custom("b: {c: 2}"), patches(custom("b: {$patch: replace, d: 3}")), ""},
		"asked: replaced list":             {pod(inits), patches(pod("initContainers: [{$patch: replace}, {name: three}]")), ""},
		"asked: custom list":               {custom("l: [{name: a}, {name: b}]"), patches(custom("l: [{name: b}]")), ""},
		"asked: deleted element":           {pod(inits), patches(pod("initContainers: [{name: two, $patch: delete}]")), ""},
		"reordered: beyond what was asked": {pod(inits), patches(pod("initContainers: [{name: three}, {name: one}]")), "in.yaml:1: Pod a: spec.initContainers.[name=three] now runs before two"},
		"asked: whole order":               {pod(inits), patches(pod("initContainers: [{name: three}, {name: one}, {name: two}]")), ""},
		"asked: new init container":        {pod(inits), patches(pod("initContainers: [{name: zero}]")), ""},
		"asked: JSON patch": {pod(inits), patches(pod("initContainers: [{name: zero}]"),
			"- {op: remove, path: /spec/initContainers/1}\n- {op: move, from: /spec/initContainers/2, path: /spec/initContainers/0}"), ""},
		"asked: replacement":                    {custom("a: {b: 1}, c: {d: 2}"), patches(custom("e: 1")) + "replacements: [{source: {name: a, fieldPath: spec.c}, targets: [{select: {name: a}, fieldPaths: [spec.a]}]}]\n", ""},
		"asked: by a later label":               {custom("a: 1"), selecting("{labelSelector: l}", custom("b: 1")) + "labels: [{pairs: {l: v}}]\n", ""},
		"asked: by a later name":                {custom("a: 1"), selecting("{name: p-a}", custom("b: 1")) + "namePrefix: p-\n", ""},
		"harmless: order of variables":          {container(env), patches(container("env: [{name: NEW, value: $$(URL)}, {name: HOST, value: i}]")), ""},
		"harmless: order of containers":         {pod("containers: [{name: a}, {name: b}]"), patches(pod("containers: [{name: b, image: i}]")), ""},
		"harmless: reference that never worked": {container("env: [{name: URL, value: $(HOST)}, {name: HOST}]"), patches(container("env: [{name: URL}]")), ""},
		"harmless: null under two patches":      {custom("a: null"), patches(custom("b: 1"), custom("c: 1")), ""},
		"harmless: equal elements":              {container("env: [{name: A, value: a}, {name: A, value: a}]"), touch, ""},
		"harmless: empty standard fields":       {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  labels:\n  annotations: {}\nspec:\n  affinity:\n  volumes: []\nstatus:\n", touch, ""},
		"harmless: number in a string":          {container(`env: [{name: A, value: "1"}]`), patches(container("env: [{name: A, value: 2}]")), ""},
		"harmless: kustomize's annotations":     {configMap + "  annotations: {config.kubernetes.io/index: '1', config.kubernetes.io/origin: 'path: a'}\n", patches(configMap), ""},
		"harmless: renamed element":             {pod("imagePullSecrets: [{name: s}]"), touch + "secretGenerator: [{name: s}]\n", ""},
		"asked: deletion under a custom schema": {custom("l: [{name: a}, {name: b}]"), patches(custom("l: [{name: b, $patch: delete}]")) + kilnSchema, ""},
		"asked: null under a custom schema":     {custom("l: [{name: a, b: 1}]"), patches(custom("l: [{name: a, b: null}]")) + kilnSchema, ""},
		"asked: of a namesake in another group": {service("{port: 80}") + "\n---\n{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a}, spec: {}}",
			patches(service("{port: 81}")), ""},
		"asked: removal of a port's field":        {service("{port: 80, protocol: TCP, nodePort: 1}"), patches(service("{port: 80, protocol: TCP, nodePort: null}")), ""},
		"harmless: element replaced by its equal": {container("image: i"), patches(container("$patch: replace, image: i")), ""},
		"harmless: label that comes back":         {configMap + "  labels: {a: b}\n", patches(configMap+"  labels: {$patch: replace, c: d}") + "labels: [{pairs: {a: b}}]\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree(withInput + c.kustomization + input + c.object + "\n-- s.json --\n{}\n")
			result := mustBuild(t, files, ".", defaults())
			got := sideEffectsOf(result)
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], c.want)) {
				t.Errorf("got %q\nwant %q\n%s", got, c.want, result.Objects[0].Root.JSON())
			}
		})
	}
}

func TestALostTypeIsTheOneThatTheGeneratorMet(t *testing.T) {
	const (
		secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, type: %s}"
		tls    = "kubernetes.io/tls"
		merge  = "secretGenerator: [{name: a, behavior: merge}]\n"
	)
	for name, c := range map[string]struct {
		written, base, overlay string
		warns                  bool
	}{
		"set by a patch":          {"Opaque", patches(fmt.Sprintf(secret, tls)), merge, true},
		"set by a JSON patch":     {"Opaque", patches("- {op: replace, path: /type, value: " + tls + "}"), merge, true},
		"left by a patch":         {tls, patches("- {op: test, path: /type, value: " + tls + "}"), merge, true},
		"set for other labels":    {"Opaque", fmt.Sprintf("patches: [{target: {labelSelector: l}, patch: '"+secret+"'}]\n", tls), merge, false},
		"Opaque by a patch":       {tls, patches(fmt.Sprintf(secret, "Opaque")), merge, false},
		"removed by a JSON patch": {tls, patches("- {op: remove, path: /type}"), merge, false},
		"Opaque on purpose later": {tls, merge, "secretGenerator: [{name: a, behavior: merge, type: Opaque}]\n", false},
		"restored and lost again": {tls, merge + patches(fmt.Sprintf(secret, tls)), merge, true},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree("-- kustomization.yaml --\nresources: [base]\n" + c.overlay +
				"-- base/kustomization.yaml --\nresources: [in.yaml]\n" + c.base + "-- base/in.yaml --\n" + fmt.Sprintf(secret, c.written))
			got := sideEffectsOf(mustBuild(t, files, ".", defaults()))
			if !c.warns && len(got) > 0 || c.warns && (len(got) != 1 || !strings.HasPrefix(got[0], "kustomization.yaml:2: Secret a: type becomes Opaque")) {
				t.Errorf("got %q, want a warning: %t", got, c.warns)
			}
		})
	}
}

// Patches that name each element once, in lists whose order means nothing, have no side effects in any combination.
func TestOrdinaryPatchesGiveNoWarning(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	type object = map[string]any
	list := func(inPatch bool, key string, fill func() object) []any {
		elements := []any{}
		for _, i := range r.Perm(4)[:r.IntN(4)] {
			element := fill()
			if inPatch && r.IntN(4) == 0 {
				element = object{"$patch": "delete"}
			}
			element[key] = fmt.Sprint("n", i)
			elements = append(elements, element)
		}
		return elements
	}
	draw := func(inPatch bool) string {
		text := func() any {
			if inPatch && r.IntN(4) == 0 {
				return nil
			}
			return fmt.Sprint("v", r.IntN(3))
		}
		spec := object{"nodeSelector": object{fmt.Sprint("k", r.IntN(2)): text()}, "containers": list(inPatch, "name", func() object {
			return object{
				"image": text(), "args": []any{"a", "b"}[:r.IntN(3)],
				"env":          list(inPatch, "name", func() object { return object{"value": text()} }),
				"volumeMounts": list(inPatch, "mountPath", func() object { return object{"name": "m"} }),
			}
		})}
		encoded, err := json.Marshal(object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "a"}, "spec": spec})
		if err != nil {
			t.Fatal(err)
		}
		return string(encoded)
	}
	operations := []string{
		"- {op: add, path: /spec/containers/0, value: {name: added%d}}\n- {op: move, from: /spec/containers/0, path: /spec/containers/-}",
		"- {op: add, path: /spec/containers/-, value: {name: added%d}}\n- {op: remove, path: /spec/containers/0}",
		"- {op: replace, path: /spec/nodeSelector, value: {k%d: v}}",
	}
	for range 150 {
		var texts []string
		for i := range 1 + r.IntN(3) {
			if texts = append(texts, draw(true)); r.IntN(3) == 0 {
				texts = append(texts, fmt.Sprintf(operations[r.IntN(len(operations))], i))
			}
		}
		source := withInput + patches(texts...) + "namespace: shop\nimages: [{name: v1, newName: v0}]\n" + input + draw(false) + "\n"
		result := mustBuild(t, tree(source), ".", defaults())
		if len(result.Warnings) > 0 {
			t.Fatalf("%q\n%s%s", result.Warnings, source, result.Objects[0].Root.JSON())
		}
	}
}

func TestUnusedVarsAreListedInOneOrder(t *testing.T) {
	vars := "vars:\n"
	for _, name := range "HGFEDCBAKJI" {
		vars += "- {name: " + string(name) + ", objref: {apiVersion: v1, kind: ConfigMap, name: a}}\n"
	}
	got := sideEffectsOf(mustBuild(t, tree(withInput+vars+input+configMap), ".", defaults()))
	wantText(t, "warnings", "well-defined vars that were never replaced: A,B,C,D,E,F,G,H,I,J,K", strings.Join(got, "\n"))
}
