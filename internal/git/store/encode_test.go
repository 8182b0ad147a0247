package store

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"

	"renderplan.dev/renderplan/internal/base/cache"
)

// The sizes lie on both sides of those at which an object's header grows, and a stored block ends.
func TestAnEncodedPackHasTheIndexThatGoGitsScannerFinds(t *testing.T) {
	objects := Objects{}
	for _, size := range []int{0, 15, 16, 1<<11 - 1, 1 << 11, 1<<16 - 1, 1 << 16, 1 << 18} {
		for _, kind := range []plumbing.ObjectType{plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject} {
			o := NewObject(kind, bytes.Repeat([]byte("x"), size))
			objects[o.ID] = o
		}
	}
	encoded := NewCache(cache.Dir{}).Encode(objects, plumbing.ZeroHash, nil)
	received, err := receive(t, encoded[0].Reader(), nil)
	if err != nil || len(received[0].index) != len(objects) || !maps.Equal(received[0].index, encoded[0].index) {
		t.Fatalf("the indexes differ: %v", err)
	}
	for id, want := range objects {
		if got, err := encoded.Read(id, want.Size()); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("a %s of %d bytes: %v", want.Kind, want.Size(), err)
		}
	}
}

// BenchmarkEncode makes an indexed pack of 3,000 small files. Once go-git is as fast, its encoder can take the place of ours.
func BenchmarkEncode(b *testing.B) {
	c, objects, storage := NewCache(cache.Dir{}), Objects{}, memory.NewStorage()
	for i := range 3000 {
		o := NewObject(plumbing.BlobObject, bytes.Repeat(fmt.Appendf(nil, "key%d: value\n", i), 40))
		objects[o.ID], storage.Objects[o.ID] = o, o
	}
	b.Run("own", func(b *testing.B) {
		for b.Loop() {
			c.Encode(objects, plumbing.ZeroHash, nil)
		}
	})
	b.Run("go-git", func(b *testing.B) {
		for b.Loop() {
			var pack bytes.Buffer
			_, err := packfile.NewEncoder(&pack, storage, false).Encode(slices.Collect(maps.Keys(objects)), 0)
			if err == nil {
				_, err = c.Receive(b.Context(), &pack, plumbing.ZeroHash, nil, 1<<27)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
