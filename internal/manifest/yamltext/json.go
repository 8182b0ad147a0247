package yamltext

import (
	"bytes"
	"encoding/json"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
)

// jsonNesting is the depth beyond which encoding/json itself gives up.
const jsonNesting = 10_000

// FromJSON reads one JSON value, with its fields in order and no style.
func FromJSON(data []byte) (*Node, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fault.New(fault.BuildFailed, "not valid JSON: %w", err)
	}
	r := jsonReader{text: string(data), line: 1, nesting: jsonNesting}
	return r.value(1)
}

// FromValue is FromJSON for what encoding/json writes of a value.
func FromValue[T any](value T) (*Node, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return FromJSON(data)
}

// A jsonReader reads text that is known to be valid JSON. A YAML parser would
// refuse some of that, such as surrogate pairs and long keys.
type jsonReader struct {
	text      string
	pos, line int
	nesting   int
	located   bool // record lines, places and the spelling of numbers
	styled    bool // record quotes and brackets as style
}

func (r *jsonReader) skip() {
	for ; strings.IndexByte(" \t\r\n,:", r.text[r.pos]) >= 0; r.pos++ {
		if r.text[r.pos] == '\n' {
			r.line++
		}
	}
}

func (r *jsonReader) value(depth int) (*Node, error) {
	r.skip()
	n := &Node{}
	start, line := r.pos, r.line
	var err error
	switch r.text[start] {
	case '{', '[':
		err = r.collection(n, depth)
	case '"':
		err = r.string(n)
	default:
		r.word(n)
	}
	if r.located {
		n.Style.Line = line
		n.Style.extent = extent{span: spanOf(start, r.pos), form: inline, inFlow: true}
	}
	return n, err
}

func (r *jsonReader) string(n *Node) error {
	start := r.pos
	r.pos = quotedEnd(r.text, start)
	n.Kind, n.Value = String, r.text[start+1:r.pos-1]
	if r.styled {
		n.Style.Quote = Double
	}
	if !strings.Contains(n.Value, `\`) {
		return nil
	}
	return json.Unmarshal([]byte(r.text[start:r.pos]), &n.Value)
}

func (r *jsonReader) word(n *Node) {
	word := r.text[r.pos:]
	if end := strings.IndexAny(word, " \t\r\n,]}"); end >= 0 {
		word = word[:end]
	}
	r.pos += len(word)
	n.Kind, n.Value = resolve(word)
	if r.located {
		n.Style.spelling = spelling{known: true, kind: n.Kind, text: word, value: n.Value}
	}
}

func (r *jsonReader) collection(n *Node, depth int) error {
	if depth > r.nesting {
		return errTooDeep(r.line, r.nesting)
	}
	n.Kind = List
	if r.text[r.pos] == '{' {
		n.Kind = Map
	}
	r.pos++
	for r.skip(); r.text[r.pos] != '}' && r.text[r.pos] != ']'; r.skip() {
		n.Style.Flow = r.styled
		first, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		if n.Kind == List {
			n.Items = append(n.Items, first)
			continue
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		n.Fields = append(n.Fields, Field{Key: first, Value: value})
	}
	r.pos++
	return checkKeys(n.Fields)
}

// JSON returns the value as compact JSON, with its fields in order.
// An infinity or NaN, which JSON lacks, becomes a string.
func (n *Node) JSON() []byte {
	var b bytes.Buffer
	n.writeJSON(&b)
	return b.Bytes()
}

func (n *Node) writeJSON(b *bytes.Buffer) {
	switch {
	case n.Kind == Map:
		b.WriteByte('{')
		for i, f := range n.Fields {
			if i > 0 {
				b.WriteByte(',')
			}
			writeJSONString(b, f.Key.Value)
			b.WriteByte(':')
			f.Value.writeJSON(b)
		}
		b.WriteByte('}')
	case n.Kind == List:
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteByte(',')
			}
			item.writeJSON(b)
		}
		b.WriteByte(']')
	case n.Kind == Null:
		b.WriteString("null")
	case n.Kind == String || n.nonFinite():
		writeJSONString(b, n.Value)
	default:
		b.WriteString(n.Value)
	}
}

func writeJSONString(b *bytes.Buffer, s string) {
	b.Write(appendQuoted(b.AvailableBuffer(), s, `\u%04x`))
}
