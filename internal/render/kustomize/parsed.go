package kustomize

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// parsed is a YAML text, ready for a build. Builds share it, so nothing may change it.
type parsed struct {
	docs []*yamltext.Node
	// served is the text that kustomize gets, and clean is that text before protection.
	served, clean []byte
	// protected is set if served had to be written anew; see protect.
	protected bool
}

// A dialect says how kustomize reads a text.
type dialect int

const (
	manifestText dialect = iota
	kustomizationText
)

// parse reads text within the limits. It remembers recent results, since overlays share their bases.
func parse(text []byte, as dialect, limits limit.Limits) (*parsed, error) {
	key := parseKey{digest: sha256.Sum256(text), as: as, limits: limits}
	if p := recent.get(key); p != nil {
		return p, nil
	}
	clean, err := cleanText(text)
	if err != nil {
		return nil, err
	}
	if err := checkSeparators(clean); err != nil {
		return nil, err
	}
	p := &parsed{served: clean, clean: clean}
	if p.docs, err = yamltext.Parse(clean, limits); err != nil {
		return nil, err
	}
	if p.protected = needsProtection(p.docs, as, limits); p.protected {
		if p.served, err = protect(clean, as, limits); err == nil && as == manifestText {
			err = checkProtected(p.docs, p.served, limits)
		}
		if err != nil {
			return nil, err
		}
	}
	recent.put(key, p)
	return p, nil
}

// cleanText returns text as UTF-8 with LF line ends and no byte-order mark. kustomize
// splits documents at "\n---" before it decodes them, and in any other form keeps only the first.
func cleanText(text []byte) (_ []byte, err error) {
	if len(text) > 0 && text[0] >= utf8.RuneSelf {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	// Nor does it split at a last line that has no end.
	if last := text[bytes.LastIndexByte(text, '\n')+1:]; bytes.HasPrefix(last, []byte("---")) {
		text = append(slices.Clip(text), '\n')
	}
	return text, err
}

var hiddenSeparator = regexp.MustCompile(`[\x{85}\x{2028}\x{2029}]---(?:[\s\x{85}\x{2028}\x{2029}]|$)|^---.*[\x{85}\x{2028}\x{2029}]`)

// checkSeparators refuses a "---" beside one of Unicode's line breaks. A YAML parser begins a
// document there, but kustomize and kubectl, which split at LF first, silently drop it.
func checkSeparators(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.Contains(line, []byte("---")) && hiddenSeparator.Match(line) {
			return fmt.Errorf("line %d: the --- shares its line with an invisible line break (U+0085, U+2028 or U+2029), "+
				"so kustomize would drop the next document; put it on a line of its own", number)
		}
	}
	return nil
}

type parseKey struct {
	digest [sha256.Size]byte
	as     dialect
	limits limit.Limits
}

const (
	// generationBytes bounds the memory of each of the cache's two generations.
	generationBytes = 16 << 20
	// nodeBytes is about what one parsed node occupies.
	nodeBytes = 280
)

// parseCache keeps what was used in this generation or the last.
type parseCache struct {
	mu           sync.Mutex
	current, old map[parseKey]*parsed
	bytes        int
}

var recent parseCache

func (c *parseCache) get(key parseKey) *parsed {
	c.mu.Lock()
	p, current := c.current[key]
	if !current {
		p = c.old[key]
	}
	c.mu.Unlock()
	if p != nil && !current {
		c.put(key, p)
	}
	return p
}

func (c *parseCache) put(key parseKey, p *parsed) {
	size := 3 * len(p.clean)
	for _, doc := range p.docs {
		doc.Walk(func(*yamltext.Node) { size += nodeBytes })
	}
	if size > generationBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.bytes+size > generationBytes {
		c.old, c.current, c.bytes = c.current, map[parseKey]*parsed{}, 0
	}
	c.current[key] = p
	c.bytes += size
}
