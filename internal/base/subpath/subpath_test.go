package subpath

import "testing"

func TestRel(t *testing.T) {
	for _, c := range []struct{ name, dir, want string }{
		{"a/b/c", "a", "b/c"}, {"a", "a", "."}, {"a/b", ".", "a/b"}, {".", ".", "."},
		{"/a/b", "/a", "b"}, {"/a/b", "/", "a/b"}, {"/", "/", "."},
		{"ab", "a", ""}, {"a", "a/b", ""}, {".", "a", ""}, {"/ab/c", "/a", ""},
	} {
		if rest, ok := Rel(c.name, c.dir); ok != (c.want != "") || ok && rest != c.want {
			t.Errorf("Rel(%q, %q) = %q, %t, want %q", c.name, c.dir, rest, ok, c.want)
		}
	}
}
