package kustomize

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
)

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	withInput = "-- kustomization.yaml --\nresources: [in.yaml]\n"
	input     = "-- in.yaml --\n"
)

// aliasBomb expands to a billion nodes. Each line is indented by indent.
func aliasBomb(indent string) string {
	text := indent + "l0: &l0 x\n"
	for i := 1; i < 10; i++ {
		text += fmt.Sprintf("%sl%d: &l%d [%s]\n", indent, i, i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 10))
	}
	return text
}

func wantError(t *testing.T, err error, reason fault.Reason, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	t.Log(err)
	if got := fault.ReasonOf(err); got != reason {
		t.Errorf("the reason is %s, want %s", got, reason)
	}
	if !strings.HasPrefix(err.Error(), parts[0]) {
		t.Errorf("the error does not begin with %q", parts[0])
	}
	for _, part := range parts[1:] {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q", part)
		}
	}
	if strings.Contains(err.Error(), vfs.Source) {
		t.Error("the error shows a virtual path")
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	const component = "-- c/kustomization.yaml --\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	for name, c := range map[string]struct{ files, place, cause string }{
		"no kustomization":   {input, ". has no", "plain: true"},
		"two kustomizations": {withInput + "-- Kustomization --\n", "kustomization.yaml and Kustomization", "remove one"},
		"empty":              {"-- kustomization.yaml --\n# nothing\n", "kustomization.yaml", "empty"},
		"missing file":       {withInput, "kustomization.yaml:1:", "in.yaml does not exist"},
		"syntax":             {withInput + input + configMap + "---\na: b\n c: d\n", "in.yaml:7:", "mapping values"},
		"inline syntax":      {withInput + "patches:\n- patch: |\n    a: b\n     c: d\n" + input + configMap, "kustomization.yaml:5:", "mapping values"},
		"not a manifest":     {withInput + input + configMap + "---\nreplicas: 3\n", "in.yaml:6:", "missing kind"},
		"no name":            {withInput + input + "kind: Pod\n", "in.yaml:1:", "metadata.name"},
		"only generateName":  {withInput + input + "kind: Job\nmetadata: {generateName: a-}\n", "in.yaml:1:", "kustomize needs a name"},
		"duplicate key":      {withInput + input + configMap + "kind: Pod\n", "in.yaml:5:", "kind"},
		"duplicate object":   {withInput + input + configMap + "---\n" + configMap, "kustomization.yaml:", "in.yaml:1, in.yaml:6"},
		"unknown field":      {"-- kustomization.yaml --\nresources: [b]\n-- b/kustomization.yaml --\nresources: []\nnamePrefx: a\n", "b/kustomization.yaml:2:", `unknown field "namePrefx"`},
		"cycle":              {"-- kustomization.yaml --\nresources: [b]\n-- b/kustomization.yaml --\nresources: [..]\n", "b/kustomization.yaml:1:", "cycle"},
		"outside the root":   {"-- kustomization.yaml --\nresources: [b]\n-- b/kustomization.yaml --\nresources: [../in.yaml]\n" + input + configMap, "b/kustomization.yaml:1:", "loadRestrictor"},
		"URL":                {"-- kustomization.yaml --\nresources: ['https://example.invalid/a.yaml']\n", "kustomization.yaml:1:", "URL"},
		"unmatched patch in a component": {
			withInput + "components: [c]\n" + component + "patches: [{path: p.yaml}]\n-- c/p.yaml --\n# a patch\nkind: Pod\nmetadata: {name: b}\n" + input + configMap,
			"c/p.yaml:2:", "no resource matches",
		},
		"failing operation": {
			withInput + "patches:\n- target: {name: a}\n  patch: |\n    - {op: add, path: /data, value: {}}\n    - {op: replace, path: /spec/x, value: 1}\n" + input + configMap,
			"kustomization.yaml:6:", "/spec/x",
		},
		"nothing to merge into": {"-- kustomization.yaml --\nconfigMapGenerator:\n- {name: a, behavior: merge}\n", "kustomization.yaml:2:", "ConfigMap a does not exist"},
		"exec plugin": {
			"-- kustomization.yaml --\ngenerators: [in.yaml]\n" + input + "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\n",
			"in.yaml:1:", "plugin, and those are off",
		},
		"text in a number": {
			withInput + "replacements: [{sourceValue: x, targets: [{select: {name: a}, fieldPaths: [spec.n]}]}]\n" + input + configMap + "spec: {n: 1}\n",
			"ConfigMap a: spec.n:", "another type",
		},
		"long env line":     {"-- kustomization.yaml --\nconfigMapGenerator: [{name: a, envs: [e]}]\n-- e --\nA=1\nB=" + strings.Repeat("x", 1<<16) + "\n", "e:2:", "64 KiB"},
		"CR in an env file": {"-- kustomization.yaml --\nconfigMapGenerator: [{name: a, envs: [e]}]\n-- e --\nA=1\rB=2\n", "e:1:", "carriage return"},
		"recursive alias":   {withInput + input + configMap + "data: &a {x: *a}\n", "in.yaml:5:", "alias"},
		"comma in a name":   {withInput + "namePrefix: p-\n" + input + "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a,b\n", "in.yaml:4:", "comma"},
		"annotations list":  {withInput + input + configMap + "  annotations: [a]\n", "in.yaml:5:", "must be a map"},
		"null target":       {withInput + "replacements:\n- sourceValue: x\n  targets: [null]\n" + input + configMap, "kustomization.yaml:4:", "empty entry"},
		"empty key":         {withInput + "configMapGenerator: [{name: a, behavior: merge}]\n" + input + configMap + "data: {\"\": x}\n", "in.yaml:5:", "empty key"},
		"other crash":       {withInput + "patchesJson6902: [{patch: '[]'}]\n" + input + configMap, "kustomization.yaml:", "crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Build(tree(c.files), vfs.Source, defaults())
			wantError(t, err, fault.BuildFailed, c.place, c.cause)
		})
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ files, place, flag string }{
		"bomb in a manifest":      {withInput + input + configMap + aliasBomb(""), "in.yaml:", "--max-alias-nodes"},
		"bomb in a kustomization": {withInput + aliasBomb("") + input, "kustomization.yaml:", "--max-alias-nodes"},
		"bomb in an inline patch": {withInput + "patches:\n- patch: |\n" + aliasBomb("    ") + input, "kustomization.yaml:", "--max-alias-nodes"},
		"bomb in a nested patch": {
			withInput + "transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  metadata: {name: p}\n  patch: |\n" + aliasBomb("    ") + input,
			"kustomization.yaml:", "--max-alias-nodes",
		},
		"bomb in a schema":  {withInput + "crds: [d.yaml]\n" + input + "-- d.yaml --\n" + aliasBomb(""), "d.yaml:", "--max-alias-nodes"},
		"nesting":           {withInput + input + configMap + "x: " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n", "in.yaml:5:", "--max-nesting"},
		"objects":           {withInput + input + strings.Repeat(configMap+"---\n", 3), ".", "--max-objects"},
		"generated objects": {"-- kustomization.yaml --\nconfigMapGenerator: [{name: a}, {name: b}, {name: c}]\n", ".", "--max-objects"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := defaults()
			opts.Limits.Objects = 2
			_, err := Build(tree(c.files), vfs.Source, opts)
			wantError(t, err, fault.LimitExceeded, c.place, c.flag)
		})
	}
}

func TestEncryptedGeneratorInputIsRefused(t *testing.T) {
	const value = "ENC[AES256_GCM,data:eA==,iv:aXY=,tag:dGFn,type:str]"
	for format, text := range map[string]string{
		"YAML":   "code: " + value + "\nsops:\n    mac: " + value + "\n",
		"JSON":   `{"code":"` + value + `","sops":{"mac":"` + value + `"}}` + "\n",
		"binary": "{\n\t\"data\": \"" + value + "\",\n\t\"sops\": {\n\t\t\"mac\": \"" + value + "\"\n\t}\n}\n",
		"dotenv": "code=" + value + "\r\nsops_mac=" + value + "\r\n",
		"INI":    "[door]\ncode = " + value + "\n\n[sops]\nmac              = " + value + "\n",
	} {
		for _, use := range []string{
			"configMapGenerator: [{name: a, files: [key=in]}]", "secretGenerator: [{name: a, envs: [in]}]", "configMapGenerator: [{name: a, env: in}]",
			"generators: ['{apiVersion: builtin, kind: SecretGenerator, metadata: {name: a}, envs: [in]}']",
		} {
			t.Run(format, func(t *testing.T) {
				_, err := Build(tree("-- kustomization.yaml --\n"+use+"\n-- in --\n"+text), vfs.Source, defaults())
				wantError(t, err, fault.SecretRefused, "kustomization.yaml:1:", "SOPS")
			})
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	const (
		secret    = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  code: VALUE\n"
		generator = "-- kustomization.yaml --\nsecretGenerator:\n- name: a\n"
		inlined   = "    apiVersion: v1\n    kind: Secret\n    metadata: {name: a}\n    stringData: {code: VALUE}\n"
	)
	operations := func(list string) string {
		return withInput + "patches:\n- target: {kind: Secret}\n  patch: |\n    " + list + "\n" + input + secret
	}
	replacement := func(source, target string) string {
		return withInput + "replacements:\n- source: {kind: Secret, " + source + "}\n  targets: [{select: {kind: Secret}, " + target + "}]\n" + input + secret + "spec: {n: 1, l: [a]}\n"
	}
	for name, files := range map[string]string{
		"literal without a key":     generator + "  literals: [VALUE]\n",
		"literal as a map":          generator + "  literals: [{code: VALUE}]\n",
		"literal among files":       generator + "  files: [code=VALUE]\n",
		"literal among envs":        generator + "  envs: [code=VALUE]\n",
		"repeated key":              generator + "  literals: [code=VALUE, code=VALUE]\n",
		"no name":                   "-- kustomization.yaml --\nsecretGenerator: [{literals: [code=VALUE]}]\n",
		"nothing to merge into":     generator + "  behavior: merge\n  literals: [code=VALUE]\n",
		"generated twice":           generator + "  literals: [code=VALUE]\n- {name: a, literals: [code=VALUE]}\n",
		"env line that is not text": generator + "  envs: [e]\n-- e --\ncode=VALUE\xff\n",
		"env file as a resource":    withInput + input + "code=VALUE\n",
		"alias":                     withInput + input + strings.Replace(secret, "VALUE", "*VALUE", 1),
		"tag":                       withInput + input + strings.Replace(secret, "VALUE", "!!int VALUE", 1),
		"separator":                 withInput + input + secret + "--- {kind: Secret, metadata: {name: b}, data: {code: VALUE}}\n",
		"Secret as a configuration": "-- kustomization.yaml --\nconfigurations: [in.yaml]\n" + input + secret,
		"Secret as replacements":    "-- kustomization.yaml --\nreplacements: [{path: in.yaml}]\n" + input + secret,
		"patch and path":            withInput + "patches:\n- path: in.yaml\n  patch: |\n" + inlined + input + secret,
		"two patches with a target": withInput + "patches:\n- target: {name: a}\n  patch: |\n" + inlined + "    ---\n" + inlined + input + secret,
		"patch of another shape":    withInput + "patches:\n- patch: |\n" + strings.Replace(inlined, "{code: VALUE}", "[VALUE]", 1) + input + secret,
		"patch of a scalar":         withInput + "patches:\n- patch: |\n" + strings.Replace(inlined, "VALUE", "{a: b}", 1) + input + secret,
		"patch directive":           withInput + "patches:\n- patch: |\n" + strings.Replace(inlined, "code:", "$patch: x, code:", 1) + input + secret,
		"patch taken for a path":    withInput + "patchesStrategicMerge: ['stringData: VALUE']\n" + input + secret,
		"operation without target":  withInput + "patches: [{patch: '[{\"op\": \"add\", \"path\": \"/a\", \"value\": \"VALUE\"}]'}]\n" + input + secret,
		"legacy operation":          withInput + "patchesJson6902: [{target: {name: a}, patch: '[\"VALUE\"]'}]\n" + input + secret,
		"failed test":               operations("- {op: test, path: /stringData/code, value: VALUE-2}"),
		"unknown operation":         operations("- {op: set, path: /stringData/code, value: VALUE}"),
		"missing path":              operations("- {op: add, path: /a/b/c, value: VALUE}"),
		"name removed":              operations("- {op: remove, path: /metadata/name}"),
		"index out of bounds":       replacement("fieldPath: stringData.code, options: {delimiter: /, index: 3}", "fieldPaths: [spec.n]"),
		"into a number":             replacement("fieldPath: stringData.code", "fieldPaths: [spec.n]"),
		"path through a scalar":     replacement("fieldPath: stringData.code.x", "fieldPaths: [spec.n]"),
		"index into a map":          replacement("fieldPath: stringData.code", "fieldPaths: [stringData.0.x]"),
		"field spec on a scalar":    withInput + "labels: [{pairs: {a: b}, fields: [{path: stringData/code/x, create: true}]}]\n" + input + secret,
		"plugin of another shape":   "-- kustomization.yaml --\ngenerators: [in.yaml]\n" + input + "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: a}\nliterals: code=VALUE\n",
		"validator that changes":    withInput + "validators: ['{apiVersion: builtin, kind: LabelTransformer, metadata: {name: v}, labels: {a: b}, fieldSpecs: [{path: metadata/labels, create: true}]}']\n" + input + secret,
	} {
		// The short value is below what is hidden by its text, so only cutting the quotation removes it.
		for _, value := range []string{"Zq7", "Zq7-not-a-real-secret"} {
			t.Run(name, func(t *testing.T) {
				_, err := Build(tree(strings.ReplaceAll(files, "VALUE", value)), vfs.Source, defaults())
				wantError(t, err, fault.BuildFailed, "")
				for _, form := range []string{"Zq7", base64.StdEncoding.EncodeToString([]byte("Zq7")), "90 113 55"} {
					if strings.Contains(err.Error(), form) {
						t.Errorf("the error holds %q", form)
					}
				}
			})
		}
	}
}

func TestSecretsAreHiddenInAnyMessage(t *testing.T) {
	var s secrets
	s.add("first line\nuser=a-long-password")
	got := s.redact(`got "first line", a-long-password and ` + base64.StdEncoding.EncodeToString([]byte(s.values[0])))
	wantText(t, "message", `got "(hidden)", (hidden) and (hidden)`, got)
}

// failing is a file system in which one path cannot be read.
type failing struct {
	vfs.Memory
	name string
	err  error
}

func (f failing) Stat(name string) (vfs.Info, error) {
	if name == f.name {
		return vfs.Info{}, f.err
	}
	return f.Memory.Stat(name)
}

// kustomize takes any failure to read kustomization.yml for its absence.
func TestStorageErrorFailsTheBuild(t *testing.T) {
	broken := fault.New(fault.GitOperationFailed, "object not found")
	for _, name := range []string{"/kustomization.yml", "/in.yaml"} {
		_, err := Build(failing{tree(withInput + input + configMap), vfs.Source + name, broken}, vfs.Source, defaults())
		if !errors.Is(err, broken) || fault.ReasonOf(err) != fault.GitOperationFailed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// kustomize would spend minutes on each of these. The survey alone must refuse them.
func TestObjectTooLargeToPublishIsRefusedBeforeKustomizeRuns(t *testing.T) {
	var fields, variables strings.Builder
	for i := range 260_000 {
		fmt.Fprintf(&fields, "    k%d: v\n", i)
		fmt.Fprintf(&variables, "k%d=v\n", i)
	}
	large := configMap + "data:\n" + fields.String()
	for where, archive := range map[string]string{
		"in.yaml:1":            withInput + input + large,
		"p.yaml:1":             withInput + "patches: [{path: p.yaml}]\n" + input + configMap + "-- p.yaml --\n" + large,
		"j.yaml:1":             withInput + "patches: [{path: j.yaml, target: {name: a}}]\n" + input + configMap + "-- j.yaml --\n- op: add\n  path: /data\n  value:\n" + fields.String(),
		"kustomization.yaml:1": withInput + "commonAnnotations:\n" + fields.String() + input + configMap,
		"kustomization.yaml:2": withInput + "configMapGenerator: [{name: b, envs: [e]}]\n" + input + configMap + "-- e --\n" + variables.String(),
	} {
		err := newSurvey(tree(archive), defaults()).root(vfs.Source, &lineage{})
		wantError(t, failure(err), fault.LimitExceeded, where+": the object has more than 500000 lines and punctuation marks")
	}
}
