package branch

import (
	"cmp"
	"context"
	"slices"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
)

// A Destination is one plan's files on one branch, for one run.
type Destination struct {
	client *gitrepo.Client
	config Config
	// listing is the last that Head took. It saves Publish a request.
	listing *gitrepo.Listing
}

// New contacts nobody. The methods report a Config that is not valid.
func New(client *gitrepo.Client, config Config) *Destination {
	config.Remote = config.Remote.WithRefs(config.Ref())
	return &Destination{client: client, config: config}
}

// head is never empty, so that it differs from a token that was never taken.
func head(commit string) string { return cmp.Or(commit, "absent") }

// Head implements publish.Destination.
func (d *Destination) Head(ctx context.Context) (token string, err error) {
	if d.listing, err = d.client.List(ctx, d.config.Remote); err != nil {
		return "", err
	}
	return head(d.listing.Tip(d.config.Ref()).Commit), nil
}

// Read implements publish.Destination.
func (d *Destination) Read(ctx context.Context, revision string) (*publish.State, error) {
	listing, err := d.client.List(ctx, d.config.Remote)
	if err != nil {
		return nil, err
	}
	at := listing.Tip(d.config.Ref())
	if revision != "" {
		if at, err = listing.Resolve(gitrepo.Ref{Commit: revision}); err != nil {
			return nil, err
		}
	}
	output, err := d.config.OpenRevision(ctx, listing, at)
	if err != nil {
		return nil, err
	}
	return output.State(), nil
}

// Publish implements publish.Destination.
func (d *Destination) Publish(ctx context.Context, prepare publish.Prepare) (publish.Outcome, error) {
	return d.update(ctx, func(listing *gitrepo.Listing, output *Output) (outcome publish.Outcome, err error) {
		proposal, err := prepare(ctx, output.State())
		if err != nil {
			return outcome, err
		}
		changes, err := output.ChangesFor(proposal)
		if err != nil {
			return outcome, err
		}
		warnings := slices.Concat(changes.Warnings, changes.HandEdits(ctx, listing))
		outcome, err = d.commit(ctx, listing, changes, func() (string, error) {
			description, err := proposal.Describe()
			return d.config.Message(description.Message, proposal.Provenance), err
		})
		if err == nil {
			outcome.Warnings = warnings
			changes.Published(listing)
		}
		return outcome, err
	})
}

// Remove takes the plan's files and its lock file off the branch, unless they
// come from another source repository than the given one. The branch itself stays.
func (d *Destination) Remove(ctx context.Context, repository string) (publish.Outcome, error) {
	return d.update(ctx, func(listing *gitrepo.Listing, output *Output) (publish.Outcome, error) {
		changes := output.removal(repository)
		outcome, err := d.commit(ctx, listing, changes, func() (string, error) {
			return d.config.Message("Remove the files of "+d.config.plan()+"\n\nThe plan was deleted, and its deletionPolicy is Delete.", publish.Provenance{}), nil
		})
		outcome.Warnings = changes.Warnings
		return outcome, err
	})
}

// update runs attempt on the branch's tip, and again after each lost race.
func (d *Destination) update(ctx context.Context, attempt func(*gitrepo.Listing, *Output) (publish.Outcome, error)) (outcome publish.Outcome, err error) {
	retries, err := d.client.Update(ctx, gitrepo.Update{
		Remote: d.config.Remote, Ref: d.config.Ref(), Known: d.listing,
		Attempt: func(listing *gitrepo.Listing) error {
			output, err := d.config.OpenRevision(ctx, listing, listing.Tip(d.config.Ref()))
			if err == nil {
				outcome, err = attempt(listing, output)
			}
			return err
		},
	})
	d.listing, outcome.Retries = nil, retries
	return outcome, err
}

// commit pushes a changeset, unless it changes nothing.
func (d *Destination) commit(ctx context.Context, listing *gitrepo.Listing, changes *Changeset, message func() (string, error)) (publish.Outcome, error) {
	if len(changes.Edits) == 0 {
		return publish.Outcome{Revision: changes.output.Revision(), Head: head(changes.output.Revision())}, nil
	}
	text, err := message()
	if err != nil {
		return publish.Outcome{}, err
	}
	commit, err := listing.NewCommit(d.config.Draft(changes.output.Commit, changes.Edits, text))
	if err != nil {
		return publish.Outcome{}, err
	}
	if err := listing.Push(ctx, d.config.Ref(), commit); err != nil {
		return publish.Outcome{}, err
	}
	return publish.Outcome{Revision: commit.Hash, Head: head(commit.Hash), Changed: true}, nil
}
