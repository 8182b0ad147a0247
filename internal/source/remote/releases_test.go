package remote

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
)

func TestIndexLayouts(t *testing.T) {
	const asHelmWrites = `apiVersion: v1
entries:
  db:
  - version: &v 1.0.0
  web:
  - description: |
      entries:
      db:

    digest: abc
# A comment.
    urls:
    - web.tgz
    version: 1.0.0
  webhook:
  - version: 2.0.0
generated: "2020-01-01T00:00:00Z"
`
	huge := "  huge:\n" + strings.Repeat("  - a: b\n", maxIndexMarks)
	for name, text := range map[string]string{
		"as Helm writes": asHelmWrites,
		"CRLF and a BOM": "\uFEFF" + strings.ReplaceAll(asHelmWrites, "\n", "\r\n"),
		"an alias":       strings.Replace(asHelmWrites, "    version: 1.0.0", "    version: *v", 1),
		"flow":           "{entries: {web: [null, {version: 1.0.0, digest: abc, urls: [web.tgz]}]}}",
		"JSON":           `{"apiVersion": "v1", "entries": {"db": [{}], "web": [{"version": "1.0.0", "digest": "abc", "urls": ["web.tgz"]}]}}`,
		"huge":           strings.Replace(asHelmWrites, "  web:\n", huge+"  web:\n", 1),
	} {
		got, err := readReleases([]byte(text), "web")
		if diff := cmp.Diff([]release{{Version: "1.0.0", Digest: "abc", URLs: []string{"web.tgz"}}}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	for _, text := range []string{"entries:\n" + huge, `{"entries": {"huge": [` + strings.Repeat("{},", maxIndexMarks) + `{}]}}`} {
		if _, err := readReleases([]byte(text), "huge"); fault.ReasonOf(err) != fault.LimitExceeded {
			t.Errorf("a huge entry gave %v", err)
		}
	}
	for _, text := range []string{"", "<html>Sign in</html>", `{"error": "denied"}`, "[]"} {
		if _, err := readReleases([]byte(text), "web"); err == nil {
			t.Errorf("%q passed for an index", text)
		}
	}
}
