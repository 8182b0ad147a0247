package skipmarker

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/manifest"
)

func TestDirectoryLimit(t *testing.T) {
	half := manifest.Rendered{Text: make([]byte, 5_000_000)}
	if got := SizeWarnings([]manifest.Rendered{half, half}); got != nil {
		t.Errorf("at the limit: %q", got)
	}
	if got := SizeWarnings([]manifest.Rendered{half, half, {Text: []byte("\n")}}); len(got) != 1 || !strings.Contains(got[0], "10 MB") {
		t.Errorf("past the limit: %q", got)
	}
}
