package pullrequest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
)

// A note is what later runs need to know of a pull request. It is an HTML comment in the body.
type note struct {
	// content is a digest of the proposed files, and against one of what they replace.
	content, against string
	// asked has a digest for each label and reviewer that has been added once.
	asked []string
	// withdrawn tells the plan's own closing from a person's.
	withdrawn bool
}

var notePattern = regexp.MustCompile(`\s*<!-- renderplan: content=(\w*) against=(\w*) asked=([\w,]*) withdrawn=(true|false) -->`)

func (n note) String() string {
	return fmt.Sprintf("<!-- renderplan: content=%s against=%s asked=%s withdrawn=%t -->", n.content, n.against, strings.Join(n.asked, ","), n.withdrawn)
}

// readNote returns the zero note if there is none.
func readNote(body string) note {
	all := notePattern.FindAllStringSubmatch(body, -1)
	if all == nil {
		return note{}
	}
	last := all[len(all)-1]
	return note{content: last[1], against: last[2], asked: strings.Fields(strings.ReplaceAll(last[3], ",", " ")), withdrawn: last[4] == "true"}
}

// proseBytes leaves the note room within GitHub's 65,536 characters, the least of any forge.
const proseBytes = 64_000

// attachTo puts the note at the end of a body, in the place of any that it had.
func (n note) attachTo(body string) string {
	prose := strings.TrimSpace(notePattern.ReplaceAllString(body, ""))
	if len(prose) > proseBytes {
		prose = strings.ToValidUTF8(prose[:proseBytes], "")
	}
	return prose + "\n\n" + n.String()
}

// declines reports whether a closed pull request with this note was a person's refusal of want.
func (n note) declines(want note) bool { return !n.withdrawn && n.content == want.content }

// noteFor depends on the files alone, so a source commit that changes none leaves the pull request as it is.
func noteFor(published *publish.State, files []manifest.File) (note, error) {
	proposed := make(map[string][]byte, len(files))
	for _, f := range files {
		proposed[f.Path] = f.Data
	}
	var content, against []string
	for _, path := range slices.Sorted(maps.Keys(proposed)) {
		content = append(content, digest(path, string(proposed[path])))
	}
	for _, path := range slices.Sorted(maps.Keys(published.Files)) {
		var old []byte
		if data, kept := proposed[path]; !kept || !published.Files[path].Equals(data) {
			var err error
			if old, err = published.Files[path].Read(); err != nil {
				return note{}, err
			}
		}
		against = append(against, digest(path, string(old)))
	}
	return note{content: digest(content...), against: digest(against...)}, nil
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}
