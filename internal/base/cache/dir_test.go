package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDropsWhatWasUsedLongestAgo(t *testing.T) {
	d := Dir{Path: t.TempDir(), MaxBytes: 3 * blockSize} // trimmed to two blocks
	for i, name := range []string{"a", "b"} {
		d.Write(name, strings.NewReader(name))
		if err := os.Chtimes(filepath.Join(d.Path, name), time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
	}
	d.Read("a")
	d.Write("c", strings.NewReader("c"))
	if got := string(slices.Concat(d.Read("a"), d.Read("b"), d.Read("c"))); got != "ac" {
		t.Errorf("the directory holds %q", got)
	}
}
