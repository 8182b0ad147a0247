package check

import (
	"fmt"
	"slices"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/transform/setters"
)

// SettersUsed refuses a setter that no marker uses: it is most likely misspelt. at is the part of the spec that has them.
func SettersUsed(at string, supplied []v1alpha1.Setter, markers []string) error {
	names := make([]string, len(supplied))
	for i, setter := range supplied {
		names[i] = setter.Name
	}
	if err := setters.Unused(names, slices.Compact(slices.Sorted(slices.Values(markers)))); err != nil {
		return fmt.Errorf("%s.setters: %w", at, err)
	}
	return nil
}
