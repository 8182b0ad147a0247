package gitrepo

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"slices"
	"testing"

	"renderplan.dev/renderplan/internal/git/store"
)

const refDelta store.Kind = 7

func packed(kind store.Kind, source store.ID, content string) []byte {
	out := bytes.NewBuffer(objectHeader(kind, uint64(len(content))))
	if kind == refDelta {
		out.Write(source[:])
	}
	deflate := zlib.NewWriter(out)
	_, _ = deflate.Write([]byte(content))
	_ = deflate.Close()
	return out.Bytes()
}

func packOf(objects ...[]byte) []byte {
	pack := append([]byte{'P', 'A', 'C', 'K', 0, 0, 0, 2, 0, 0, 0, byte(len(objects))}, slices.Concat(objects...)...)
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...)
}

func blobID(content string) store.ID { return hashObject(store.Blob, []byte(content)) }

// Git writes a delta after its source, but the format allows any order.
func TestDeltasBeforeTheirSource(t *testing.T) {
	builder := store.NewCache("", 0, nil).NewBuilder()
	pack := packOf(
		packed(refDelta, blobID("bc!"), "\x03\x04\x01?\x90\x03"),
		packed(refDelta, blobID("abc"), "\x03\x03\x91\x01\x02\x01!"),
		packed(store.Blob, store.ID{}, "abc"),
	)
	if err := readPack(t.Context(), bytes.NewReader(pack), builder, nil, 1<<20); err != nil {
		t.Fatal(err)
	}
	if _, found := builder.Find(blobID("?bc!")); !found {
		t.Error("the last delta was not applied")
	}
}

func TestMalformedDeltas(t *testing.T) {
	for name, instructions := range map[string]string{
		"wrong source size": "\x04\x01\x01x", "copy past the end": "\x03\x03\x91\x01\x03", "too long": "\x03\x01\x02xy",
		"too short": "\x03\x03\x01x", "reserved instruction": "\x03\x01\x00", "empty": "",
	} {
		pack := packOf(packed(store.Blob, store.ID{}, "abc"), packed(refDelta, blobID("abc"), instructions))
		if err := readPack(t.Context(), bytes.NewReader(pack), store.NewCache("", 0, nil).NewBuilder(), nil, 1<<20); !errors.Is(err, errBadDelta) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzDelta(f *testing.F) {
	f.Add("abc", "\x03\x03\x91\x01\x02\x01!")
	f.Fuzz(func(t *testing.T, source, instructions string) {
		builder := store.NewCache("", 0, nil).NewBuilder()
		_ = readPack(t.Context(), bytes.NewReader(packOf(packed(store.Blob, store.ID{}, source), packed(refDelta, blobID(source), instructions))), builder, nil, 1<<20)
		for object := range builder.Finish(store.ID{}, store.ID{}).Objects() {
			if content, err := object.Bytes(); err != nil || hashObject(object.Kind, content) != object.ID || object.Size > 1<<20 {
				t.Errorf("%s does not hold its content: %v", object.ID, err)
			}
		}
	})
}
