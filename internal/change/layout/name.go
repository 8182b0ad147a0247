package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
)

// maxStem keeps a name well under the 255 bytes that file systems allow.
const maxStem = 180

// device matches what Windows takes for a device, whatever follows the dot.
var device = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)\.`)

// fileNames names the file of each object. Objects that share a generateName are numbered in their order.
func fileNames(objects []manifest.Rendered) []string {
	names, counts := make([]string, len(objects)), map[string]int{}
	for i, o := range objects {
		name := fileName(o)
		if counts[name]++; o.ID.Generated && counts[name] > 1 {
			name = strings.TrimSuffix(name, ".yaml") + "-" + strconv.Itoa(counts[name]) + ".yaml"
		}
		names[i] = name
	}
	return names
}

// fileName is `[<namespace>_]<kind>[.<group>]_<name>[_generated].yaml`. Published names
// depend on every detail of this function, so its results must never change.
func fileName(o manifest.Rendered) string {
	id := o.ID
	if o.Hashed {
		id = id.WithoutHash()
	}
	kind := strings.ToLower(id.Kind)
	if id.Group != "" {
		kind += "." + id.Group
	}
	parts := []string{kind, id.Name}
	if id.Namespace != "" {
		parts = []string{id.Namespace, kind, id.Name}
	}
	if id.Generated {
		parts = append(parts, "generated")
	}
	exact := strings.Join(parts, "_")
	for i, part := range parts {
		parts[i] = strings.Map(portable, strings.ToLower(part))
	}
	stem := device.ReplaceAllString(strings.TrimLeft(strings.Join(parts, "_"), ".-"), "$1-")
	if stem == exact && len(stem) <= maxStem {
		return stem + ".yaml"
	}
	sum := sha256.Sum256([]byte(exact))
	return stem[:min(len(stem), maxStem)] + "-" + hex.EncodeToString(sum[:4]) + ".yaml"
}

func portable(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' {
		return r
	}
	return '-'
}
