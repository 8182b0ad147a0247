package helm

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// maxRememberedBytes bounds the texts whose conversions one rendering remembers.
const maxRememberedBytes = 4 << 20

// conversions has Helm's toYaml and fromYaml, and remembers their results. A template can return only text,
// so those of a library chart hand the same values to each other through these two, many times over.
type conversions struct {
	written map[string]string // by the value's JSON
	read    map[string]map[string]any
	bytes   int
}

func newConversions() *conversions {
	return &conversions{written: map[string]string{}, read: map[string]map[string]any{}}
}

func (c *conversions) admit(text string) bool {
	c.bytes += len(text)
	return c.bytes <= maxRememberedBytes
}

// toYAML gives no text for what it cannot write, as Helm's does.
func (c *conversions) toYAML(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		return ""
	}
	if text, known := c.written[string(data)]; known {
		return text
	}
	written, err := yaml.JSONToYAML(data)
	if err != nil {
		return ""
	}
	text := strings.TrimSuffix(string(written), "\n")
	if c.admit(text) {
		c.written[string(data)] = text
	}
	return text
}

// fromYAML returns a new map each time, since templates change maps. An error is its key Error, as in Helm.
func (c *conversions) fromYAML(text string) map[string]any {
	value, known := c.read[text]
	if !known {
		value = map[string]any{}
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			value["Error"] = err.Error()
		}
		if !c.admit(text) {
			return value
		}
		c.read[text] = value
	}
	return runtime.DeepCopyJSON(value)
}
