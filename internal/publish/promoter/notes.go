package promoter

import (
	"context"
	"slices"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/branch"
)

const notesRef = "refs/notes/" + metadataName

// flatNotes is the size of a directory from which new notes go into subdirectories.
const flatNotes = 256

// notes are the notes of every branch. A note is a file that is named for its
// commit, and Git may have split any leading pairs of digits off as directories.
type notes struct {
	listing *gitrepo.Listing
	commit  *gitrepo.Commit // nil if there are none
}

func openNotes(ctx context.Context, listing *gitrepo.Listing) (n notes, err error) {
	n.listing = listing
	if tip := listing.Tip(notesRef); tip.Commit != "" {
		n.commit, err = listing.Fetch(ctx, tip)
	}
	return n, err
}

// get returns the path that a commit's note has or should have, and the source commit in it, if any.
func (n notes) get(hash string) (path, drySHA string, err error) {
	if n.commit == nil {
		return hash, "", nil
	}
	for dir, rest := n.commit.Root(), hash; ; path, rest = path+rest[:2]+"/", rest[2:] {
		entries, err := n.commit.ReadTree(dir)
		if err != nil {
			return "", "", err
		}
		if slices.ContainsFunc(entries, func(e gitrepo.Entry) bool { return e.Name == rest }) {
			drySHA, err = drySHAInFile(n.commit, path+rest)
			return path + rest, drySHA, err
		}
		switch i := slices.IndexFunc(entries, func(e gitrepo.Entry) bool { return e.Name == rest[:2] && e.Mode == gitrepo.Dir }); {
		case i >= 0:
			dir = entries[i]
		case len(entries) >= flatNotes && len(rest) > 2:
			return path + rest[:2] + "/" + rest[2:], "", nil
		default:
			return path + rest, "", nil
		}
	}
}

// set makes a commit's note name the source commit, and returns the tip of the notes.
func (n notes) set(ctx context.Context, config branch.Config, hash, drySHA string) (tip string, err error) {
	path, current, err := n.get(hash)
	if err != nil {
		return "", err
	}
	if current == drySHA {
		return n.commit.Hash, nil
	}
	note := gitrepo.Edit{Path: path, Data: []byte(`{"drySha":"` + drySHA + `"}` + "\n")}
	return push(ctx, n.listing, notesRef, config.Draft(n.commit, []gitrepo.Edit{note}, "Note the source commit of "+config.Branch))
}
