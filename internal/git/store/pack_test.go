package store

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"renderplan.dev/renderplan/internal/base/cache"
)

func packed(kind plumbing.ObjectType, source []byte, content string) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(content)&15)}, uint64(len(content)>>4)))
	out.Write(source)
	deflate, _ := zlib.NewWriterLevel(out, zlib.BestSpeed)
	_, _ = io.WriteString(deflate, content)
	_ = deflate.Close()
	return out.Bytes()
}

func blob(content string) []byte { return packed(plumbing.BlobObject, nil, content) }

func delta(source, instructions string) []byte {
	id := blobID(source)
	return packed(plumbing.REFDeltaObject, id[:], instructions)
}

func packOf(objects ...[]byte) *bytes.Reader {
	pack := append([]byte{'P', 'A', 'C', 'K', 0, 0, 0, 2, 0, 0, 0, byte(len(objects))}, slices.Concat(objects...)...)
	sum := sha1.Sum(pack)
	return bytes.NewReader(append(pack, sum[:]...))
}

func blobID(content string) plumbing.Hash { return NewObject(plumbing.BlobObject, []byte(content)).ID }

func receive(t *testing.T, pack io.Reader, base Snapshot) (Snapshot, error) {
	return NewCache(cache.Dir{}).Receive(t.Context(), pack, plumbing.ZeroHash, base, 1<<27)
}

func wantBlob(t *testing.T, s Snapshot, err error, content string) {
	t.Helper()
	if o, readErr := s.Read(blobID(content), 1<<27); err != nil || string(o.Data) != content {
		t.Errorf("%.20q: %v, %v", content, err, readErr)
	}
}

// Git writes a delta after its source, but the format allows any order.
func TestDeltasBeforeTheirSource(t *testing.T) {
	s, err := receive(t, packOf(delta("bc!", "\x03\x04\x01?\x90\x03"), delta("abc", "\x03\x03\x91\x01\x02\x01!"), blob("abc")), nil)
	wantBlob(t, s, err, "?bc!")
}

func TestMalformedDeltas(t *testing.T) {
	for name, instructions := range map[string]string{
		"wrong source size": "\x04\x01\x01x", "copy past the end": "\x03\x03\x91\x01\x03", "too long": "\x03\x01\x02xy",
		"too short": "\x03\x03\x01x", "reserved instruction": "\x03\x01\x00", "empty": "",
	} {
		if _, err := receive(t, packOf(blob("abc"), delta("abc", instructions)), nil); !errors.Is(err, packfile.ErrInvalidDelta) && !errors.Is(err, packfile.ErrDeltaCmd) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzDelta(f *testing.F) {
	f.Add("abc", "\x03\x03\x91\x01\x02\x01!")
	f.Fuzz(func(t *testing.T, source, instructions string) {
		s, _ := NewCache(cache.Dir{}).Receive(t.Context(), packOf(blob(source), delta(source, instructions)), plumbing.ZeroHash, nil, 1<<20)
		for _, pack := range s {
			for id := range pack.index {
				if _, err := s.Read(id, 1<<20); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func parseWithGoGit(pack io.Reader) error {
	parser, err := packfile.NewParser(packfile.NewScanner(pack))
	if err == nil {
		_, err = parser.Parse()
	}
	return err
}

// Once go-git passes this test and the next, its Parser may take the place of the indexer.
func TestThinPacksAreKeptThoughGoGitCannot(t *testing.T) {
	thin := delta("abc", "\x03\x03\x91\x01\x02\x01!")
	if err := parseWithGoGit(packOf(thin)); err == nil {
		t.Error("go-git indexes a thin pack")
	}
	if _, err := receive(t, packOf(thin), nil); !errors.Is(err, ErrMissing) {
		t.Errorf("without its base: %v", err)
	}
	base, _ := receive(t, packOf(blob("abc")), nil)
	s, err := receive(t, packOf(thin), base)
	wantBlob(t, s, err, "bc!")
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeObjectsStayOutOfMemoryThoughNotInGoGit(t *testing.T) {
	large := strings.Repeat("0", maxDeltaBytes+1)
	sizes := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(large))), 3)
	objects := [][]byte{blob(large), delta(large, string(sizes)+"\x90\x03"), blob("small")}
	if used := allocated(func() { _ = parseWithGoGit(packOf(objects...)) }); used < maxDeltaBytes {
		t.Errorf("go-git needs only %d bytes", used)
	}
	var s Snapshot
	var err error
	if used := allocated(func() { s, err = receive(t, packOf(objects...), nil) }); used > 4<<20 || s.Has(blobID("000")) {
		t.Errorf("used %d bytes, or applied the delta", used)
	}
	wantBlob(t, s, err, "small")
}

func TestALargePackNeedsADirectory(t *testing.T) {
	content := make([]byte, memoryBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	object, good, bad := blob(string(content)), t.TempDir(), filepath.Join(os.DevNull, "none")
	for _, c := range []struct{ cache, temporary string }{{good, bad}, {bad, good}, {bad, bad}} {
		t.Setenv("TMPDIR", c.temporary)
		s, err := NewCache(cache.Dir{Path: c.cache}).Receive(t.Context(), packOf(object), plumbing.ZeroHash, nil, 1<<27)
		if c.cache != c.temporary {
			wantBlob(t, s, err, string(content))
		} else if err == nil || !strings.Contains(err.Error(), "neither --cache-dir nor the temporary directory") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAPackMovesOnFromADiskThatFillsUp(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), memoryBytes/5)
	s := newSpool(cache.Dir{Path: t.TempDir()})
	if _, err := s.Write(content[:memoryBytes+1]); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.file.Close() }()
	var err error
	if s.file, err = os.Open(os.DevNull); err != nil { // It takes no writes.
		t.Fatal(err)
	}
	_, err = s.Write(content[memoryBytes+1:])
	if kept, _ := io.ReadAll(io.NewSectionReader(s.content, 0, s.size)); err != nil || !bytes.Equal(kept, content) {
		t.Errorf("kept %d bytes: %v", len(kept), err)
	}
}
