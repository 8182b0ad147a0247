package forge

import (
	"fmt"
	"regexp"
	"strings"
)

// Text is what people read of a pull request. Its title has no draft prefix.
type Text struct {
	Title, Body string
}

// Every forge allows 255 characters, which must also hold a prefix.
const titleRunes = 240

// A DraftPrefix is how Gitea and GitLab mark a draft: by the start of its title.
type DraftPrefix struct {
	Written string
	Read    *regexp.Regexp // every form that the forge knows
}

// Join makes the title to send. One that would read as a draft's is made not to.
func (p DraftPrefix) Join(title string, draft bool) string {
	if p.Read.MatchString(title) {
		title = "Render: " + title
	}
	if draft {
		return p.Written + Shorten(title)
	}
	return Shorten(title)
}

// Split is the reverse of Join.
func (p DraftPrefix) Split(full string) (title string, draft bool) {
	prefix := p.Read.FindString(full)
	return strings.TrimSpace(full[len(prefix):]), prefix != ""
}

// Shorten cuts a title to what forges accept.
func Shorten(title string) string {
	return fmt.Sprintf("%.*s", titleRunes, title)
}
