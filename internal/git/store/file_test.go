package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"renderplan.dev/renderplan/internal/base/cache"
)

// keepNumbers stores a pack of the blobs "0" and up, and returns a function that opens it as a new process does.
func keepNumbers(t *testing.T, count int) (open func() Snapshot, file string) {
	t.Helper()
	objects, dir := Objects{}, cache.Dir{Path: t.TempDir(), MaxBytes: 1 << 30}
	for i := range count {
		o := NewObject(plumbing.BlobObject, fmt.Append(nil, i))
		objects[o.ID] = o
	}
	r := RepoCache{Cache: NewCache(dir)}
	r.Keep("", r.Encode(objects, blobID("0"), nil))
	return func() Snapshot {
		s := RepoCache{Cache: NewCache(dir)}.Latest("")
		if closer, isOpen := s[0].data.(io.Closer); isOpen {
			t.Cleanup(func() { _ = closer.Close() })
		}
		return s
	}, filepath.Join(dir.Path, r.packName(blobID("0")))
}

func TestAnIndexInPagesFindsWhatItHas(t *testing.T) {
	for _, count := range []int{1, pageRecords - 1, pageRecords, pageRecords + 1, 50 * pageRecords} {
		open, _ := keepNumbers(t, count)
		s := open()
		for i := range count {
			if wantBlob(t, s, nil, fmt.Sprint(i)); s.Has(blobID(fmt.Sprint(-1 - i))) {
				t.Fatalf("a pack of %d has %d", count, -1-i)
			}
		}
	}
}

func TestADamagedPageNeverPassesForAnAbsentObject(t *testing.T) {
	const count = 5 * pageRecords
	open, file := keepNumbers(t, count)
	whole, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	whole[open()[0].PackSize+pageSize]++ // the first name of the second page
	if err := os.WriteFile(file, whole, 0o600); err != nil {
		t.Fatal(err)
	}
	s, damaged := open(), 0
	for i := range count {
		id := blobID(fmt.Sprint(i))
		if _, err := s.Read(id, 100); errors.Is(err, ErrDamaged) && s.Has(id) {
			damaged++
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if damaged < pageRecords {
		t.Errorf("only %d objects were found damaged", damaged)
	}
}

func TestOneReadOfALargePackLoadsLittleOfIt(t *testing.T) {
	open, _ := keepNumbers(t, 40_000) // whose index has 1.4 MB
	if used := allocated(func() { wantBlob(t, open(), nil, "7") }); used > 400<<10 {
		t.Errorf("used %d bytes", used)
	}
}
