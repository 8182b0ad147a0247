// Package distinct keeps short lists free of repeats.
package distinct

import "slices"

// Append adds, in order, the items that the list does not have yet.
func Append[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
