// Package forge is what pull requests and previews need of Gitea, GitHub and
// GitLab. A sub-package adapts each one's client library. Credentials, rate
// limits and the wording of errors are common, in the HTTP client they all use.
package forge

import (
	"context"
	"time"
)

// A Forge is one repository's API. Its Previews do not depend on the Branches that it was made with.
type Forge interface {
	Client
	Previews
}

// A Client handles the pull requests from one branch of a repository to another.
// Those from forks are never its own, whatever their branch is called.
type Client interface {
	// Open returns the open pull requests, the newest first. A forge does not always keep them to one.
	Open(ctx context.Context) ([]*PullRequest, error)
	// Last returns the newest pull request that is merged or closed, or nil.
	Last(ctx context.Context) (*PullRequest, error)
	Create(ctx context.Context, text Text, draft bool) (*PullRequest, error)
	// Edit leaves a draft a draft.
	Edit(ctx context.Context, pr *PullRequest, text Text) error
	// Close also replaces the body, in the same request.
	Close(ctx context.Context, pr *PullRequest, body string) error
	// AddLabel creates the label if need be, and keeps the others.
	AddLabel(ctx context.Context, pr *PullRequest, name string) error
	// AddReviewer takes a user's name or, where there are teams, "organization/team".
	AddReviewer(ctx context.Context, pr *PullRequest, name string) error
}

// Branches names the two ends of a pull request.
type Branches struct {
	Head, Base string
}

// State is where a pull request is in its life.
type State int

// The states.
const (
	Open State = iota
	Merged
	Closed
	// Orphaned means that the forge closed it because its head branch was deleted.
	Orphaned
)

// A PullRequest is also a GitLab merge request.
type PullRequest struct {
	Number int64
	URL    string // of its web page
	State  State
	Draft  bool
	Text
}

// ClosedByDeletion tells from two times whether deleting the head branch closed a
// pull request, or was a person's tidying up afterwards. Forges record the two
// events to the second and in either order.
func ClosedByDeletion(closed, deleted time.Time) bool {
	return deleted.Sub(closed).Abs() <= time.Second
}

// Classify marks a closed pull request as Orphaned if one of its events is the deletion that closed it.
func Classify[T any](closed *PullRequest, events Page[*T], closedIt func(*T) bool) error {
	deletion, err := Find(events, closedIt)
	if deletion != nil {
		closed.State = Orphaned
	}
	// A token that may not read the events cannot tell, and the closing then counts as a person's.
	if Refused(err) {
		return nil
	}
	return err
}
