package replace_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// With the old values put back at the path, the text must be the original.
func TestNothingChangesOutsideThePaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, text := manifesttest.Object(t), manifesttest.Path(true).Draw(t, "path")
		objects := manifesttest.Objects(t, manifesttest.Text(t, o)+"---\n"+manifesttest.Text(t, o))
		objects[1].Root.Set("kind", yamltext.NewString("Other"))
		want := manifesttest.Text(t, objects...)
		path, err := fieldpath.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		old := map[*yamltext.Node]*yamltext.Node{}
		for _, m := range path.Find(objects[0].Root) {
			if len(m.Rest) == 0 {
				old[m.Node] = m.Node.Clone()
			}
		}
		value := rapid.SampledFrom([]string{`"on"`, `7`, `{"k":["v"]}`}).Draw(t, "value")
		if _, err := mustCompile(t, "- {value: "+value+to("Kiln", text, "optional: true")+"}").Apply(objects, nil); err != nil {
			t.Fatal(err)
		}
		for n, was := range old {
			if got := string(n.JSON()); got != value {
				t.Fatalf("a field at the path is %s", got)
			}
			*n = *was
		}
		if got := manifesttest.Text(t, objects...); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestCreateOnlyAdds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := manifesttest.Path(true).Draw(t, "path") + ".fresh"
		objects := manifesttest.Objects(t, manifesttest.Text(t, manifesttest.Object(t)))
		before := objects[0].Root.Clone()
		report, err := mustCompile(t, "- {value: 7"+to("Kiln", text, "create: true, optional: true")+"}").Apply(objects, nil)
		if err != nil {
			t.Fatal(err)
		}
		if after := objects[0].Root; !contains(after, before) || yamltext.Equal(after, before) != (len(report.Edits) == 0) {
			t.Fatalf("%s became %s, with the edits %v", before.JSON(), after.JSON(), report.Edits)
		}
	})
}

// contains reports whether n has each value of part in the same place.
func contains(n, part *yamltext.Node) bool {
	if n == nil || len(n.Items) < len(part.Items) {
		return false
	}
	for _, f := range part.Fields {
		if !contains(n.Get(f.Key.Value), f.Value) {
			return false
		}
	}
	for i, item := range part.Items {
		if !contains(n.Items[i], item) {
			return false
		}
	}
	return part.Kind == yamltext.Null || n.Kind == part.Kind && n.Value == part.Value
}

func BenchmarkReplacements(b *testing.B) {
	rules := mustCompile(b, `
- source: {kind: Deployment, name: app-0, fieldPath: metadata.labels.version}
  targets:
  - select: {kind: Deployment|StatefulSet, name: app-.*}
    reject: [{labelSelector: frozen}]
    fieldPaths: ['spec.template.spec.containers.[name=app].env.[name=RELEASE].value']
    options: {create: true}
- sourceValue: mirror.example.com/$1
  targets:
  - select: {labelSelector: tier=web}
    fieldPaths: [spec.template.spec.containers.*.image]
    options: {regex: '^docker\.io/(.*)'}`)
	for _, n := range []int{100, 1_000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				objects := manifesttest.Deployments(b, n, "v1")
				b.StartTimer()
				if report, err := rules.Apply(objects, nil); err != nil || len(report.Edits) != 3*n {
					b.Fatal(len(report.Edits), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/object")
		})
	}
}
