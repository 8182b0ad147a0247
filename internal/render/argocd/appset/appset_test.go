package appset

import (
	"errors"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// test/sync/argocd compares the generators with Argo CD's controller. These are the cases where renderplan has rules of its own.

func names(t *testing.T, generators, name string) (string, error) {
	t.Helper()
	in := Inputs{
		Clusters: func() ([]Cluster, error) {
			return []Cluster{{Name: "b", Server: "https://b"}, {Name: "a", Server: "https://a"}}, nil
		},
		FS: vfs.Memory{
			"/repo/envs/bom.json": []byte("\ufeff{\"name\": \"bom\"}\r\n"), "/repo/envs/crlf.yaml": []byte("name: crlf\r\n"), "/repo/text": []byte("words"),
		},
		Open:   func(string, string) (string, error) { return "/repo", nil },
		Limits: limit.Default(),
	}
	in.Limits.FileBytes, in.Limits.Objects = 1000, 8
	set, err := yamltext.Parse([]byte("spec: {goTemplate: true, generators: ["+generators+"], template: {metadata: {name: '"+name+"'}}}"), limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	apps, err := Generate(set[0], in)
	var all []string
	for _, app := range apps {
		all = append(all, nameOf(app))
	}
	return strings.Join(all, " "), err
}

const one = "{list: {elements: [{name: x, m: {d: 4, a: 1, c: 3, b: 2}}]}}"

func TestResultsAreInAFixedOrder(t *testing.T) {
	for _, c := range []struct{ generators, name, want string }{
		{"{clusters: {}}", "{{ .name }}", "a b in-cluster"},
		{"{clusters: {flatList: true}}", "{{ range .clusters }}{{ .name }}{{ end }}", "abin-cluster"},
		{one, `{{ keys .m | join "" }}{{ values .m | join "" }}`, "abcd1234"},
		{"{git: {files: [{path: envs}]}}", "{{ .name }}", "bom crlf"},
		{"{matrix: {generators: [" + one + `, {clusters: {values: {outer: "{{ .m.a }}", own: "{{ .server | len }}"}}}]}}`, "{{ .nameNormalized }}{{ .values.outer }}-{{ .values.own }}", "a1-9 b1-9 in-cluster1-30"},
	} {
		if got, err := names(t, c.generators, c.name); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c.generators, got, err, c.want)
		}
	}
}

func TestWhatOnlyArgoCDKnowsIsUnfollowed(t *testing.T) {
	for _, c := range []struct{ generators, name, want string }{
		{"{pullRequest: {github: {}}}", "x", "its pullRequest generator asks a forge"},
		{"{matrix: {generators: [" + one + ", {plugin: {}}]}}", "x", "its plugin generator asks a plugin"},
		{one, "{{ now }}", "its template calls now"},
		{one, "{{ randAlpha 5 }}", "its template calls randAlpha"},
	} {
		_, err := names(t, c.generators, c.name)
		if unfollowed, ok := errors.AsType[follow.Unfollowable](err); !ok || !strings.HasPrefix(string(unfollowed), c.want) {
			t.Errorf("%s with %s gives %v; want it unfollowed: %s", c.generators, c.name, err, c.want)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range []struct {
		generators, name, want string
		overLimit              bool
	}{
		{one, `{{ env "HOME" }}`, `function "env" not defined`, false},
		{one, `{{ getHostByName "localhost" }}`, `function "getHostByName" not defined`, false},
		{one, "{{ range until 2000 }}x{{ end }}", "--max-file-size", true},
		{"{matrix: {generators: [{clusters: {}}, {clusters: {}}]}}", "x", "--max-objects", true},
		{"{clusters: {}}", "same", "two Applications the name same", false},
		{one, "../{{ .name }}", `the name "../x"`, false},
		{"{lists: {}}", "x", "generators[0]: lists: there is no such generator", false},
		{"{matrix: {generators: [" + one + "]}}", "x", "exactly two generators", false},
		{"{merge: {mergeKeys: [project], generators: [{clusters: {}}, " + one + "]}}", "x", "the same mergeKeys", false},
		{"{git: {files: [{path: text}]}}", "x", "text: it holds neither a map nor a list of maps", false},
		{"{git: {files: [{path: ../x}]}}", "x", "outside the repository", false},
	} {
		_, err := names(t, c.generators, c.name)
		if err == nil || !strings.Contains(err.Error(), c.want) || (fault.ReasonOf(err) == fault.LimitExceeded) != c.overLimit {
			t.Errorf("%s with %s gives %v; want %s", c.generators, c.name, err, c.want)
		}
	}
}
