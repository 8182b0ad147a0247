package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"renderplan.dev/renderplan/api/v1alpha1"
)

// SettingsDigest covers what makes two entries render one directory differently, and is ""
// for an entry that has nothing of the kind. Lock files record it, so a new field of an
// entry must be left out of its JSON where it has its default.
func (t Target) SettingsDigest() string {
	settings := t.Spec
	settings.Path, settings.Exclude, settings.Into, settings.Plain, settings.ChangeFilters = "", nil, "", false, nil
	data, _ := json.Marshal(settings) // these types always marshal
	if none, _ := json.Marshal(v1alpha1.Target{}); bytes.Equal(data, none) {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}
