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

// How long a forge may take to learn of a push. GitLab has been seen to take 40 seconds.
const (
	firstPushDelay = 6 * time.Second
	newBranchDelay = time.Minute
)

func (a *attempt) create(ctx context.Context, n note) error {
	text, err := a.describe()
	if err != nil {
		return err
	}
	text.Body = n.attachTo(text.Body)
	for pause, waited := 400*time.Millisecond, time.Duration(0); ; pause, waited = min(2*pause, 5*time.Second), waited+pause {
		a.open, err = a.forge.Create(ctx, text, a.config.Draft)
		// Gitea learns in the background that a repository is no longer empty.
		early := forge.NotFound(err) && a.output.Commit == nil && waited < firstPushDelay || forge.BranchUnknown(err) && waited < newBranchDelay
		if !early {
			break
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return forge.Explain("opening the pull request", err)
		}
	}
	if forge.Refused(err) {
		if rivals, _ := a.forge.Open(ctx); len(rivals) > 0 {
			return fault.New(fault.PullRequestFailed, "%s was opened meanwhile: %w", rivals[0].URL, gitrepo.ErrLostRace)
		}
	}
	if err != nil {
		return forge.Explain("opening the pull request", err)
	}
	a.changed = true
	// A rival may have opened one at the same moment. Its proposal may be newer, so the attempt then starts over.
	own := a.open
	if err := a.keepOne(ctx); err != nil || a.open == own {
		return err
	}
	return fault.New(fault.PullRequestFailed, "%s was opened meanwhile: %w", a.open.URL, gitrepo.ErrLostRace)
}

// keepOne finds the newest open pull request and closes the others, whose texts no longer describe their
// branch. Every publisher keeps the newest that it sees, so rivals cannot close all of them.
func (a *attempt) keepOne(ctx context.Context) error {
	open, err := a.findOpen(ctx, a.expected)
	if err != nil || len(open) == 0 {
		return err
	}
	if a.open == nil || open[0].Number > a.open.Number {
		a.open = open[0]
	}
	for _, other := range open {
		if other.Number == a.open.Number {
			continue
		}
		// The forge may refuse because a rival has just closed it. If it stays open, Head shows it to the next run.
		if err := a.close(ctx, other, a.open.URL+" proposes the same branch"); forge.Refused(err) {
			a.warnings = append(a.warnings, err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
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

func (a *attempt) close(ctx context.Context, pr *forge.PullRequest, why string) error {
	n := readNote(pr.Body)
	n.withdrawn = true
	return forge.Explain("closing "+pr.URL, a.forge.Close(ctx, pr, n.attachTo("**Closed by renderplan:** "+why+".\n\n"+pr.Body)))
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
