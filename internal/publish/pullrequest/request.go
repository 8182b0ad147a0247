package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/forge"
)

func (a *attempt) describe() (forge.Text, error) {
	description, err := a.proposal.Describe()
	title := strings.Join(strings.Fields(description.Title), " ")
	return forge.Text{Title: cmp.Or(title, "Render "+a.base.Namespace+"/"+a.base.Name), Body: description.Body}, err
}

const (
	createTries = 5
	createPause = 200 * time.Millisecond
)

func (a *attempt) create(ctx context.Context, n note) error {
	text, err := a.describe()
	if err != nil {
		return err
	}
	text.Body = n.attachTo(text.Body)
	a.open, err = a.forge.Create(ctx, text, a.config.Draft)
	// Gitea learns in the background that a repository is no longer empty.
	for try := 1; forge.NotFound(err) && a.view.Commit == nil && try < createTries; try++ {
		select {
		case <-time.After(createPause << try):
		case <-ctx.Done():
		}
		a.open, err = a.forge.Create(ctx, text, a.config.Draft)
	}
	if forge.Refused(err) {
		if rival, _ := a.forge.Open(ctx); rival != nil {
			return fault.New(fault.PullRequestFailed, "%s was opened meanwhile: %w", rival.URL, gitrepo.ErrLostRace)
		}
	}
	a.changed = true
	return forge.Explain("opening the pull request", err)
}

// updateRequest writes to the open pull request only what has changed. So what people
// have done to its title and body lasts until the difference it describes is another.
func (a *attempt) updateRequest(ctx context.Context, want note) error {
	has := readNote(a.open.Body)
	want.asked = slices.Clone(has.asked)
	askErr := a.ask(ctx, "label", a.config.Labels, a.forge.AddLabel, &want)
	if askErr == nil {
		askErr = a.ask(ctx, "reviewer", a.config.Reviewers, a.forge.AddReviewer, &want)
	}
	if want.String() == has.String() {
		return askErr
	}
	text := a.open.Text
	if want.content != has.content || want.against != has.against || has.withdrawn {
		var err error
		if text, err = a.describe(); err != nil {
			return err
		}
	}
	text.Body = want.attachTo(text.Body)
	err := forge.Explain("updating "+a.open.URL, a.forge.Edit(ctx, a.open, text))
	a.open.Text = text
	return cmp.Or(askErr, err)
}

// ask adds each label or reviewer once in a pull request's life, so that nobody is asked again after
// their review. A name that the forge refuses is a warning, and is tried again by the next run.
func (a *attempt) ask(ctx context.Context, kind string, names []string, add func(context.Context, *forge.PullRequest, string) error, n *note) error {
	for _, name := range names {
		key := digest(kind, name)[:8]
		if slices.Contains(n.asked, key) {
			continue
		}
		action := fmt.Sprintf("adding the %s %q", kind, name)
		switch err := add(ctx, a.open, name); {
		case err == nil:
			n.asked = append(n.asked, key)
		case forge.Refused(err):
			a.warnings = append(a.warnings, forge.Explain(action, err).Error())
		default:
			return forge.Explain(action, err)
		}
	}
	return nil
}

func (a *attempt) close(ctx context.Context) error {
	n := readNote(a.open.Body)
	n.withdrawn = true
	body := n.attachTo("**Closed by renderplan:** the base branch now matches the render.\n\n" + a.open.Body)
	if err := a.forge.Close(ctx, a.open, body); err != nil {
		return forge.Explain("closing "+a.open.URL, err)
	}
	a.open = nil
	return nil
}

// tidy drops from each name the space around it and a prefix, and then the empty ones.
func tidy(names []string, prefix string) (tidied []string) {
	for _, name := range names {
		if name = strings.TrimPrefix(strings.TrimSpace(name), prefix); name != "" {
			tidied = append(tidied, name)
		}
	}
	return tidied
}
