package gitrepo

import (
	"bytes"
	"errors"
	"path"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// SubmoduleURL returns the URL that a .gitmodules file gives for a directory.
func SubmoduleURL(gitmodules []byte, dir string) (url string, err error) {
	const maxBytes = 1 << 20
	parsed := config.New()
	// The decoder's message may quote a URL's password.
	if len(gitmodules) > maxBytes || config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(gitmodules, []byte("\ufeff")))).Decode(parsed) != nil {
		return "", errors.New(".gitmodules is malformed; `git config --file .gitmodules --list` tells more")
	}
	for _, module := range parsed.Section("submodule").Subsections {
		if path.Clean(module.Option("path")) == dir {
			url = module.Option("url")
		}
	}
	if url == "" {
		return "", errors.New(".gitmodules has no URL for it")
	}
	return url, nil
}
