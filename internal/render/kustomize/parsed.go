package kustomize

import (
	"bytes"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"renderplan.dev/renderplan/internal/limit"
	"renderplan.dev/renderplan/internal/yamltext"
)

// parsed is a YAML text, ready for a build. Builds share it, so nothing may change it.
type parsed struct {
	docs []*yamltext.Node
	// served is the text that kustomize gets.
	served []byte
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
	key := parseKey{text: string(text), as: as, limits: limits}
	if p := recent.get(key); p != nil {
		return p, nil
	}
	clean, err := cleanText(text)
	if err != nil {
		return nil, err
	}
	p := &parsed{served: clean}
	if p.docs, err = yamltext.Parse(clean, limits); err != nil {
		return nil, err
	}
	if p.protected = needsProtection(p.docs, as, limits); p.protected {
		if p.served, err = protect(clean, as, limits); err != nil {
			return nil, err
		}
	}
	recent.put(key, p)
	return p, nil
}

// cleanText returns text as UTF-8 with LF line ends and no byte-order mark. kustomize
// splits documents at "\n---" before it decodes them, and in any other form keeps only the first.
func cleanText(text []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, err
}

type parseKey struct {
	text   string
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
	size := 3 * len(key.text)
	for _, doc := range p.docs {
		size += countNodes(doc) * nodeBytes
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

func countNodes(n *yamltext.Node) int {
	count := 1
	for _, f := range n.Fields {
		count += 1 + countNodes(f.Value)
	}
	for _, item := range n.Items {
		count += countNodes(item)
	}
	return count
}
