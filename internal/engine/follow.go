package engine

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
)

// An entry is a target that follows, with all that it has led to so far.
type entry struct {
	target.Target
	tree  *follow.Tree
	tasks map[*follow.Step]*task
	// traces are those of all tasks so far, also where a step was repeated or left out.
	traces []trace.Trace
	err    error
}

// buildAll builds or reuses every target, and all that the entries among them lead to. It reports every one that fails.
func (r *run) buildAll(ctx context.Context, targets []target.Target) ([]built, error) {
	tasks, err := r.runAll(ctx, targets)
	if err != nil {
		return nil, err
	}
	results, err := r.collect(tasks)
	r.warnNotFollowing(results)
	return results, err
}

// runAll returns a finished task for each target and for each step of an entry.
func (r *run) runAll(ctx context.Context, targets []target.Target) ([]*task, error) {
	tasks, _, err := r.runWithout(ctx, targets, nil)
	return tasks, err
}

// runWithout is runAll, but fails the tasks of the given names unbuilt. It also returns the entries.
func (r *run) runWithout(ctx context.Context, targets []target.Target, failed []string) ([]*task, map[target.Target]*entry, error) {
	defer r.timed(StageBuild)()
	ordinary, entries := map[target.Target]*task{}, map[target.Target]*entry{}
	var due []*task
	for _, t := range targets {
		if r.plan.Targets[t.Entry].Follows() {
			entries[t] = &entry{Target: t, tree: follow.NewTree(), tasks: map[*follow.Step]*task{}}
		} else {
			ordinary[t] = &task{Target: t}
			due = append(due, ordinary[t])
		}
	}
	builder := r.newBuilder()
	for job := (follow.Job{DefaultBranch: r.defaultBranch(len(entries) > 0)}); ; due = nil {
		for _, t := range targets {
			if e := entries[t]; e != nil {
				due = append(due, e.next(job)...)
			}
		}
		if len(due) == 0 {
			break
		}
		for _, t := range due {
			if slices.Contains(failed, t.name()) {
				t.result, t.err = &cachedBuild{}, errRecordedFailure
			}
		}
		if err := builder.run(ctx, slices.DeleteFunc(due, func(t *task) bool { return t.err != nil })); err != nil {
			return nil, nil, err
		}
	}

	var finished []*task
	r.report.Unfollowed = 0
	for _, t := range targets {
		switch e := entries[t]; {
		case e == nil:
			finished = append(finished, ordinary[t])
		case e.err != nil:
			finished = append(finished, &task{Target: t, result: &cachedBuild{}, err: e.err})
		default:
			finished = append(finished, e.finish()...)
			r.warnUnfollowed(e)
		}
	}
	return finished, entries, nil
}

// defaultBranch asks the source's listing, if there is one and the answer is needed.
func (r *run) defaultBranch(needed bool) string {
	if !needed || r.listing == nil {
		return ""
	}
	head, _ := r.listing.Resolve(gitrepo.Ref{}) // a remote need not have a HEAD
	return head.Name
}

// next tells the tree what the last round gave, and returns the tasks of the coming one.
func (e *entry) next(job follow.Job) []*task {
	if e.err != nil {
		return nil
	}
	for step, t := range e.tasks {
		if !t.reported {
			step.Result, t.reported = &follow.Result{Lookups: t.result.Trace.Lookups, Err: t.err}, true
			e.traces = append(e.traces, t.result.Trace)
			if t.err == nil {
				step.Result.Outcome, step.Result.Objects = t.result.Follow, t.result.Objects
			}
		}
	}
	steps, inventory, err := e.tree.Next()
	e.err, job.Into = err, e.Into
	tasks := make([]*task, len(steps))
	for i, step := range steps {
		t := &task{Target: e.Target, entry: e, follow: new(job), inventory: inventory}
		if t.follow.Lead = step.Lead; step.Lead != nil {
			t.Object = path.Join(step.Lead.ID.Kind, step.Lead.ID.Namespace, step.Lead.ID.Name)
		}
		tasks[i], e.tasks[step] = t, t
	}
	return tasks
}

// finish gives each step of the finished tree its output directory and its repointed objects.
func (e *entry) finish() []*task {
	var tasks []*task
	for _, step := range e.tree.Steps() {
		t := e.tasks[step]
		if tasks = append(tasks, t); t.err != nil {
			continue
		}
		t.err = e.tree.CheckSynced(step)
		switch dir := step.Dir(); dir {
		case "":
			t.Into = ""
		case follow.EntryDir:
			t.Into, t.Object = path.Join(e.Into, dir), ""
		default:
			t.Into, t.Preview = path.Join(e.Into, dir), step.Preview()
		}
		if texts := e.tree.Repointed(step); len(texts) > 0 {
			repointed := *t.result
			repointed.Objects, repointed.Second = withRepointed(repointed.Objects, texts), withRepointed(repointed.Second, texts)
			t.published = &repointed
		}
	}
	return tasks
}

func withRepointed(objects []manifest.Rendered, texts map[int][]byte) []manifest.Rendered {
	objects = slices.Clone(objects)
	for i := range objects {
		if text, ok := texts[i]; ok {
			objects[i].Text = text
		}
	}
	return objects
}

func (r *run) warnUnfollowed(e *entry) {
	for _, u := range e.tree.Unfollowed() {
		r.report.Unfollowed++
		r.warn(fmt.Sprintf("target %s: %s is not followed: %s", e.Dir, u.ID, u.Reason))
	}
}

// warnNotFollowing says once how much the targets that do not follow leave unexpanded.
func (r *run) warnNotFollowing(targets []built) {
	counts := map[follow.Tool]int{}
	for _, b := range targets {
		if r.plan.Targets[b.Entry].Follows() {
			continue
		}
		for _, o := range b.Objects {
			counts[follow.ToolOf(o.ID)]++
		}
	}
	if warning := follow.NotExpanded(counts); warning != "" {
		r.warn(warning)
	}
}

// ignoreFiles keep Flux's source from reading the previews, so that no Kustomization can apply one.
func ignoreFiles(targets []built) []manifest.File {
	var files []manifest.File
	for _, b := range targets {
		name := path.Join(b.Root, ".sourceignore")
		if b.Preview && !slices.ContainsFunc(files, func(f manifest.File) bool { return f.Path == name }) {
			lines := []string{"# These are previews. helm-controller installs the releases.", "/" + follow.PreviewDir + "/", ""}
			files = append(files, manifest.File{Path: name, Target: b.Dir, Data: []byte(strings.Join(lines, "\n"))})
		}
	}
	return files
}
