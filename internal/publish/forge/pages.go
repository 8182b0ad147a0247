package forge

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A Page fetches one page of a list, counted from 1. next is 0 after the last.
type Page[T any] func(number int) (items []T, next int, err error)

const maxPages = 1000

// Find returns the first item that matches, or nil, and reads no further page than it must.
func Find[T any](page Page[*T], match func(*T) bool) (*T, error) {
	for number := 1; number <= maxPages; {
		items, next, err := page(number)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if item != nil && match(item) {
				return item, nil
			}
		}
		if next <= number {
			return nil, nil
		}
		number = next
	}
	return nil, fault.New(fault.PullRequestFailed, "the forge's list goes on past %d pages", maxPages)
}

// FindPullRequests converts every item that matches, and puts the newest first.
func FindPullRequests[T any](page Page[*T], match func(*T) bool, convert func(*T) *PullRequest) (found []*PullRequest, err error) {
	_, err = Find(page, func(item *T) bool {
		if match(item) {
			found = append(found, convert(item))
		}
		return false
	})
	slices.SortFunc(found, func(a, b *PullRequest) int { return cmp.Compare(b.Number, a.Number) })
	// A list that changes between two pages can repeat an item.
	return slices.CompactFunc(found, func(a, b *PullRequest) bool { return a.Number == b.Number }), err
}
