package helm

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

func TestConversionsEqualHelmsOwn(t *testing.T) {
	const text = `{{ range until 2 }}
{{- range $.Values.texts }}
{{- $map := fromYaml . }}{{ printf "%#v" $map }} {{ toYaml $map }} {{ toYaml . }}
{{- if ne $map nil }}{{ $_ := set $map "changed" 1 }}{{ end }}
{{- if kindIs "map" $map.inner }}{{ $_ := set $map.inner "changed" 1 }}{{ end }} {{ toYaml $map }}
{{ end }}
{{- range list nil 1 1.0 1e21 "1" (list) (dict) (float64 "NaN") $.Chart $.Files }}{{ toYaml . }}|{{ end }}
{{ end }}`
	texts := []string{
		"", "null", "text", "[a]", "a: [", "a: .inf", "a: 1\na: 2", "a: 1\n---\nb: 2", "inner: {list: [{a: }], empty: []}",
		"{on: off, 8080: 0644, day: 2031-04-05, wide: 9007199254740993, text: \"a\\n <b>\\n\"}",
		"long: " + strings.Repeat("a", maxRememberedBytes/2), "inner: {after: the bound}",
	}
	var rendered []map[string]string
	for _, e := range []engine.Engine{{}, (&rendering{}).engine()} {
		c := &chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*common.File{{Name: "t", Data: []byte(text)}}}
		files, err := e.RenderWithContext(t.Context(), c, common.Values{"Values": map[string]any{"texts": texts}})
		if err != nil {
			t.Fatal(err)
		}
		rendered = append(rendered, files)
	}
	if diff := cmp.Diff(rendered[0], rendered[1]); diff != "" {
		t.Errorf("(-helm +ours):\n%.4000s", diff)
	}
}
