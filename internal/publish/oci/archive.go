package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
)

// pack returns a tar.gz that depends only on the files' paths and contents, and the digest of the tar.
func pack(files []manifest.File) ([]byte, v1.Hash, error) {
	files = slices.SortedFunc(slices.Values(files), func(a, b manifest.File) int { return strings.Compare(a.Path, b.Path) })
	var archive bytes.Buffer
	compressor, sum := gzip.NewWriter(&archive), sha256.New()
	w := tar.NewWriter(io.MultiWriter(compressor, sum))
	for i, f := range files {
		if !isLocal(f.Path) || i > 0 && files[i-1].Path == f.Path {
			return nil, v1.Hash{}, fault.New(fault.InvalidTarget, "the output path %q is used twice or leaves the artifact", f.Path)
		}
		header := tar.Header{Typeflag: tar.TypeReg, Name: f.Path, Size: int64(len(f.Data)), Mode: 0o644, ModTime: time.Unix(0, 0)}
		if err := w.WriteHeader(&header); err != nil {
			return nil, v1.Hash{}, err
		}
		if _, err := w.Write(f.Data); err != nil {
			return nil, v1.Hash{}, err
		}
	}
	if err := errors.Join(w.Close(), compressor.Close()); err != nil {
		return nil, v1.Hash{}, err
	}
	return archive.Bytes(), v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}, nil
}

// isLocal reports whether name stays inside the directory that it is unpacked in, on any system.
func isLocal(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.Contains(name, `\`)
}

// entryCost is what an entry counts for beside its name, so that endless empty ones meet a bound.
const entryCost = 64

// unpack reads a tar.gz into memory. maxBytes bounds the contents and, apart from them, the names.
func unpack(archive []byte, maxBytes int64) (map[string]delta.PublishedFile, error) {
	uncompressed, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, damaged(err)
	}
	files := map[string]delta.PublishedFile{}
	forContents, forNames := maxBytes, maxBytes
	for r := tar.NewReader(uncompressed); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, damaged(err)
		}
		forContents -= max(header.Size, 0)
		forNames -= int64(len(header.Name)) + entryCost
		if forContents < 0 || forNames < 0 {
			return nil, fault.New(fault.LimitExceeded, "the files are larger than %d bytes (--max-output-size)", maxBytes)
		}
		if header.Typeflag == tar.TypeDir {
			continue
		}
		name := path.Clean(header.Name)
		if _, repeated := files[name]; repeated || !isLocal(name) || header.Typeflag != tar.TypeReg {
			return nil, damaged(fmt.Errorf("the entry %.200q is repeated, outside the archive, or not a regular file", header.Name))
		}
		data := make(delta.Bytes, header.Size)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, damaged(err)
		}
		files[name] = data
	}
}

func damaged(err error) error {
	return fmt.Errorf("the archive is damaged: %w; delete its tags to publish afresh", err)
}
