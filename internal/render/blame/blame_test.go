package blame_test

import (
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/origin"
)

// An example is a file of testdata. Its comment has the lines "build DIR [KIND]", "set NAME VALUE" and
// "Kind/name field: history". In a history, @label stands for the line of a file that ends in "#@label".
// Files under remote/ are other repositories.
type example struct {
	target
	want map[string]string
}

var label = regexp.MustCompile(`@[\w-]+`)

func examples(t *testing.T) map[string]example {
	t.Helper()
	names, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	all := map[string]example{}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(name)] = readExample(archive)
	}
	return all
}

func readExample(archive *txtar.Archive) example {
	e := example{want: map[string]string{}}
	e.files.memory, e.kind, e.setters = vfs.Memory{}, vfs.KustomizationDir, map[string]string{}
	lines := map[string]string{}
	for _, f := range archive.Files {
		name, shown := path.Join(vfs.Source, f.Name), f.Name
		if rest, remote := strings.CutPrefix(f.Name, "remote/"); remote {
			name, shown = path.Join(vfs.Remotes, rest), "https://git.example.com/shop/"+strings.Replace(rest, "/", "//", 1)
		}
		e.files.memory[name] = f.Data
		for i, line := range strings.Split(string(f.Data), "\n") {
			if _, mark, marked := strings.Cut(line, "#@"); marked {
				lines["@"+mark] = shown + ":" + strconv.Itoa(i+1)
			}
		}
	}
	for line := range strings.Lines(string(archive.Comment)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "build":
			if e.dir = words[1]; len(words) > 2 {
				e.kind = vfs.DirKind(words[2])
			}
		case words[0] == "set":
			e.setters[words[1]] = strings.Join(words[2:], " ")
		default:
			field, history, _ := strings.Cut(strings.TrimSpace(line), ": ")
			e.want[field] = label.ReplaceAllStringFunc(history, func(name string) string { return lines[name] })
		}
	}
	return e
}

// A file has the same lines however an editor saved it.
func TestSavedWithBOMAndCRLF(t *testing.T) {
	e := examples(t)["patches.txtar"]
	for name, text := range e.files.memory {
		e.files.memory[name] = []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"))
	}
	e.check(t)
}

func TestHistories(t *testing.T) {
	for name, e := range examples(t) {
		t.Run(name, e.check)
	}
}

// check also wants an origin for each field that the example does not mention.
func (e example) check(t *testing.T) {
	got := map[string]string{}
	for _, o := range e.trace(t) {
		for _, f := range o.Fields {
			field := o.ID.Kind + "/" + o.ID.WithoutHash().Name + " " + f.Path
			got[field] = describe(f.History)
			if _, stated := e.want[field]; !stated && f.History[0].Step == origin.Unknown {
				t.Errorf("%s: %s", field, got[field])
			}
		}
	}
	for field, want := range e.want {
		if got[field] != want {
			t.Errorf("%s:\n got %s\nwant %s", field, got[field], want)
		}
	}
}
