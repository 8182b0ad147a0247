package branch

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func FuzzParseLock(f *testing.F) {
	for _, text := range []string{"renderplan-lock v1\na/b\n", "\uFEFFrenderplan-lock v1\r\nb\r\n a\t\r\n../c", "renderplan-lock v2\n", ".renderplan/x.lock\n/a\n.git/x"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		paths, _ := parseLock(text)
		for _, name := range paths {
			parts := strings.Split(name, "/")
			if path.Join("out", name) != "out/"+name || slices.Contains(parts, lockDir) || slices.Contains(parts, ".git") {
				t.Errorf("accepted %q", name)
			}
		}
		if again, err := parseLock(formatLock(paths)); err != nil || !slices.Equal(again, paths) {
			t.Errorf("%q reads back as %q, %v", paths, again, err)
		}
	})
}
