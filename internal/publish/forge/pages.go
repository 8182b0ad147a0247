package forge

import "renderplan.dev/renderplan/internal/base/fault"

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
