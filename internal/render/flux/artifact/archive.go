package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

// Unpack reads a gzipped tar archive, without its links. The origin of an entry is its path after origin and "//".
func Unpack(data []byte, origin string, limits limit.Limits) (Tree, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a gzipped tar archive: %w", origin, err)
	}
	tree := archive{".": {Entry: Entry{Name: ".", Dir: true, Origin: origin}, children: map[string]bool{}}}
	reader, size := tar.NewReader(unzipped), int64(0)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return tree, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a gzipped tar archive: %w", origin, err)
		}
		name := Clean(header.Name)
		switch size += header.Size + headerBytes; {
		case header.Size > limits.FileBytes:
			return nil, fault.New(fault.LimitExceeded, "%s//%s is larger than %d bytes (--max-file-size)", origin, name, limits.FileBytes)
		case size > limits.FetchBytes:
			return nil, fault.New(fault.LimitExceeded, "%s unpacks to more than %d bytes (--max-fetch-size)", origin, limits.FetchBytes)
		case header.Typeflag == tar.TypeDir:
			tree.add(name, origin)
		case header.Typeflag == tar.TypeReg && name != ".":
			content, err := io.ReadAll(reader)
			if err != nil {
				return nil, fmt.Errorf("%s//%s: %w", origin, name, err)
			}
			file := tree.add(name, origin)
			file.Dir, file.Read = false, func() ([]byte, error) { return content, nil }
		}
	}
}

// headerBytes is what an entry takes in a tar archive beside its content.
const headerBytes = 512

type archive map[string]*member

type member struct {
	Entry
	children map[string]bool
}

// add returns the member at name. If there is none it adds a directory, and those above it.
func (a archive) add(name, origin string) *member {
	if a[name] == nil {
		a[name] = &member{Entry: Entry{Name: path.Base(name), Dir: true, Origin: origin + "//" + name}, children: map[string]bool{}}
		a.add(path.Dir(name), origin).children[path.Base(name)] = true
	}
	return a[name]
}

func (a archive) Lookup(name string) (Entry, error) {
	if a[name] == nil {
		return Entry{}, absent(name)
	}
	return a[name].Entry, nil
}

func (a archive) List(dir string) ([]Entry, error) {
	return lookupEach(a, dir, slices.Sorted(maps.Keys(a[dir].children)))
}
