package gitrepo

import "renderplan.dev/renderplan/internal/base/giturl"

// URL locates a repository.
type URL = giturl.URL

// ParseURL is giturl.Parse.
func ParseURL(text string) (URL, error) { return giturl.Parse(text) }
