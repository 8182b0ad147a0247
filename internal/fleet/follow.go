package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
)

// An entry is a target that follows, with all that it has led to so far.
type entry struct {
	target.Target
	repoints bool
	tree     *follow.Tree
	tasks    map[*follow.Step]*task
	// traces are those of all tasks so far, also where a step was repeated or left out.
	traces []trace.Trace
	err    error
	// allCharts is set once a chart has asked for an API that any other might add. Nothing is postponed then.
	allCharts bool
}

// next tells the tree what the last round gave, and returns the tasks of the coming one.
func (e *entry) next(in Input) []*task {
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
			e.allCharts = e.allCharts || slices.ContainsFunc(t.result.Trace.Lookups, follow.Lookup.NeedsCharts)
		}
	}
	for step, t := range e.tasks {
		if e.allCharts && errors.Is(t.err, trace.ErrPostponed) {
			step.Result = nil
		}
	}
	steps, inventory, err := e.tree.Next()
	e.err = err
	tasks := make([]*task, len(steps))
	for i, step := range steps {
		u := e.unitOf(step.Lead)
		t := &task{Target: e.Target, name: u.Name(), follow: &follow.Job{DefaultBranch: in.DefaultBranch, Lead: step.Lead}, inventory: inventory.Of(step.Lead)}
		// Only a repointed object names its directory. Any other build serves whatever the entry is called.
		if e.repoints {
			t.follow.Into = e.Into
		}
		// Under repoint, an Application's build decides what its parent's directory has.
		if !e.allCharts && step.Lead != nil && (!e.repoints || step.Preview()) && (!u.Matches(in.Only) || in.Postpone != nil && in.Postpone(e.Into, u.Dir)) {
			t.postpone = canWait(step.Lead.Reach, t.inventory, in.Tree)
		}
		tasks[i], e.tasks[step] = t, t
	}
	return tasks
}

// canWait reports whether a build that stops at its first remote has learnt all that the repository could change in it, or through it.
func canWait(reach follow.Reach, inventory *follow.Inventory, tree *source.Snapshot) bool {
	if !reach.FetchesLast {
		return false
	}
	for _, q := range reach.Objects {
		// A source may take files from other sources, which a build opens only after it has fetched that one.
		if q.Kind == "HelmChart" || slices.ContainsFunc(inventory.Find(q), func(o manifest.Rendered) bool {
			return q.Kind == "GitRepository" && includesOthers(o) || q.Group == "" && follow.MayLeadOn(o.Text)
		}) {
			return false
		}
	}
	return !slices.ContainsFunc(reach.Files, func(name string) bool {
		file, err := tree.Lookup(name)
		// An edit of what a link leads to goes by another name.
		if err != nil || file.Kind != source.File || file.Path != name {
			return err == nil
		}
		text, err := tree.ReadFile(file)
		return err != nil || follow.MayLeadOn(text)
	})
}

// includesOthers reports whether a GitRepository has spec.include. One that cannot be read may.
func includesOthers(repository manifest.Rendered) bool {
	if !bytes.Contains(repository.Text, []byte("include")) {
		return false
	}
	roots, _ := yamltext.ParseObject(repository.Text, limit.Default())
	return len(roots) != 1 || len(roots[0].Elements("spec", "include")) > 0
}

// unitOf returns the unit of a lead, or for nil that of the entry directory.
func (e *entry) unitOf(lead *follow.Lead) Unit {
	if lead == nil {
		return Unit{ID: e.Source(), Entry: e.Entry, Cluster: e.Into, Dir: path.Join(e.Into, follow.EntryDir)}
	}
	return e.unitFor(lead.ID, lead)
}

func (e *entry) unitFor(id manifest.ID, lead *follow.Lead) Unit {
	place := cmp.Or(lead, &follow.Lead{ID: id})
	u := Unit{ID: e.Source().AppliedBy(id), Entry: e.Entry, Cluster: e.Into, Dir: e.Into + "/" + place.Dir(), Lead: lead, Preview: follow.IsPreview(id) || place.Unsynced}
	u.ID.Spoke = place.Spoke
	return u
}

func (e *entry) unitOfGap(o follow.Unfollowed) Unit {
	u := e.unitFor(o.ID, o.Lead)
	if o.By != nil {
		u.Parent = e.unitAt(o.By).Dir
	}
	return u
}

// unitAt is unitOf for a step of the finished tree. The root takes the place of the entry directory.
func (e *entry) unitAt(step *follow.Step) Unit {
	u := e.unitOf(step.Lead)
	if step.Dir() == follow.EntryDir {
		u = e.unitOf(nil)
		u.Lead = step.Lead
	} else {
		u.Parent, u.Preview = e.unitAt(step.Parent()).Dir, u.Preview || step.Result.Incomplete
		if dir := step.Dir(); dir != "" {
			u.Dir = e.Into + "/" + dir
		}
	}
	return u
}

// addEntry adds the units of a finished tree, or else whole, which stands for all of the entry, as failed.
func (r *Render) addEntry(whole Unit, e *entry) {
	if names := r.plan.Targets[e.Entry].NamesOf(e.Dir); e.err == nil && e.repoints {
		e.err = e.tree.CheckRoot(names)
	} else if e.err == nil {
		if elsewhere := e.tree.RootElsewhere(names); elsewhere != "" {
			r.warn(finding.PlanWarning, fmt.Sprintf("target %s: %s", e.Dir, elsewhere))
		}
	}
	if e.err != nil {
		r.add(whole, &task{Target: e.Target, result: &Build{Trace: merge(e.traces...)}, err: e.err})
		return
	}
	at, traces := map[*follow.Lead]int{}, map[string]trace.Trace{}
	for _, step := range e.tree.Steps() {
		t := e.tasks[step]
		var refusals []error
		if t.err == nil {
			t.texts, t.kept, refusals = e.tree.Repointed(step), e.tree.Kept(step), fault.Parts(e.tree.CheckSynced(step))
		}
		at[step.Lead] = len(r.Units)
		r.add(e.unitAt(step), t, refusals...)
		traces[r.Units[at[step.Lead]].Dir] = t.result.Trace
	}
	for _, f := range e.tree.UnknownAPIs() {
		f.Cluster = e.Into
		r.Findings, r.Warnings = append(r.Findings, f), append(r.Warnings, fmt.Sprintf("target %s: %s", e.Dir, f))
	}
	for _, o := range e.tree.Unfollowed() {
		// Its gap takes the place of a finding.
		r.Warnings = append(r.Warnings, fmt.Sprintf("target %s: %s is not followed: %s", e.Dir, o.ID, o.Reason))
		u := e.unitOfGap(o)
		if i, tried := at[o.Lead]; tried && r.Units[i].State == Unfollowed {
			r.Units[i].Err = errors.New(o.Reason)
			continue
		}
		// An ApplicationSet that matches no cluster has been built, and has asked for them.
		u.Trace = traces[u.Dir]
		u.fail(Unfollowed, errors.New(o.Reason))
		r.Units = append(r.Units, u)
	}
	for _, o := range e.tree.Skipped() {
		u := e.unitOfGap(o)
		u.fail(Skipped, errors.New("the plan lists it under `skip`"))
		r.Units = append(r.Units, u)
	}
}
