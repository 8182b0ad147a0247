package source

// FromFile is a directory that holds one file.
func FromFile(name string, data []byte) *Snapshot {
	return &Snapshot{store: fileStore{file: Entry{Path: name}, data: data}}
}

type fileStore struct {
	file Entry
	data []byte
}

func (f fileStore) root() Entry { return Entry{Path: ".", Kind: Dir} }

func (f fileStore) child(_ Entry, name string) (Entry, bool, error) {
	return f.file, name == f.file.Path, nil
}

func (f fileStore) children(Entry) ([]Entry, error) { return []Entry{f.file}, nil }

func (f fileStore) read(Entry) ([]byte, error) { return f.data, nil }
