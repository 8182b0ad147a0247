package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
)

const (
	// slowRun is the age from which a run keeps only its own group waiting.
	slowRun = 2 * time.Second
	// maxAside bounds a group's runs that have made way for others. More would not fit in one push.
	maxAside = 64
)

// A scheduler decides which plans run. A group is the plans of one namespace that use the
// same hosts. A plan starts when its group's runs are fewer than the limit, and so are the recent
// runs of all groups. So plans that hang take nothing from other hosts and namespaces.
type scheduler struct {
	limit int

	mu                sync.Mutex
	groups            map[string]*group
	hosts, namespaces map[string]*party
	recent            int // runs younger than slowRun
	turn              int // counts the runs that have started
	clock             int // orders the groups
}

// A party is a host or a namespace that has a group.
type party struct {
	name     string
	groups   int
	lastTurn int
	// asking counts the runs that have had no answer yet from this host or another that they use.
	asking int
	// unanswered are those of them that started after the host's last answer, oldest first.
	unanswered []*ticket
	// askedInVain is the earliest start of the runs that have given up since that answer, or zero.
	askedInVain time.Time
}

// silentFor reports whether the first run that asked after the host's last answer did so at least d ago.
func (p *party) silentFor(d time.Duration) bool {
	return len(p.unanswered) > 0 && time.Since(p.unanswered[0].startedAt) >= d || !p.askedInVain.IsZero() && time.Since(p.askedInVain) >= d
}

type group struct {
	key       string
	namespace *party
	hosts     []*party
	waiting   []*ticket
	running   int
	aside     int // of the running, those that have made way
	since     int // the clock when it last started a run, or was formed
}

// A ticket is one run's request to start.
type ticket struct {
	scheduler *scheduler
	group     *group
	admitted  chan struct{}

	enteredAt, startedAt  time.Time
	recent, asking, aside bool
	aging                 *time.Timer
}

func newScheduler(limit int) *scheduler {
	return &scheduler{limit: limit, groups: map[string]*group{}, hosts: map[string]*party{}, namespaces: map[string]*party{}}
}

// enter queues a run that will use the sorted hosts. The caller must call leave.
func (s *scheduler) enter(namespace string, hosts []string) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := namespace + " " + strings.Join(hosts, " ")
	g := s.groups[key]
	if g == nil {
		s.clock++
		g = &group{key: key, namespace: join(s.namespaces, namespace), since: s.clock}
		for _, host := range hosts {
			g.hosts = append(g.hosts, join(s.hosts, host))
		}
		s.groups[key] = g
	}
	t := &ticket{scheduler: s, group: g, admitted: make(chan struct{}), enteredAt: time.Now()}
	g.waiting = append(g.waiting, t)
	s.dispatch()
	return t
}

func join(parties map[string]*party, name string) *party {
	if parties[name] == nil {
		parties[name] = &party{name: name}
	}
	parties[name].groups++
	return parties[name]
}

func (p *party) quit(parties map[string]*party) {
	if p.groups--; p.groups == 0 {
		delete(parties, p.name)
	}
}

func (s *scheduler) dispatch() {
	for s.recent < s.limit {
		var next *group
		for _, g := range s.groups {
			if len(g.waiting) > 0 && g.running-g.aside < s.limit && (next == nil || s.compare(g, next) < 0) {
				next = g
			}
		}
		if next == nil {
			return
		}
		s.start(next)
	}
}

// compare gives every other turn to the group whose hosts and namespace have gone longest without one,
// so that many groups on one host or in one namespace cannot crowd out the rest. The turns in
// between go round all groups, so that none starves.
func (s *scheduler) compare(a, b *group) int {
	if s.turn%2 == 1 {
		return cmp.Compare(a.since, b.since)
	}
	aNewer, aOlder := a.lastTurns()
	bNewer, bOlder := b.lastTurns()
	return cmp.Or(cmp.Compare(aNewer, bNewer), cmp.Compare(aOlder, bOlder), cmp.Compare(a.since, b.since))
}

// lastTurns returns the last turn of the group's namespace and that of its hosts, the newer first.
func (g *group) lastTurns() (newer, older int) {
	var ofHosts int
	for _, host := range g.hosts {
		ofHosts = max(ofHosts, host.lastTurn)
	}
	return max(ofHosts, g.namespace.lastTurn), min(ofHosts, g.namespace.lastTurn)
}

func (s *scheduler) start(g *group) {
	t := g.waiting[0]
	g.waiting = g.waiting[1:]
	t.startedAt, t.recent, t.asking = time.Now(), true, true
	s.turn++
	s.clock++
	s.recent++
	g.running++
	g.since, g.namespace.lastTurn = s.clock, s.turn
	for _, host := range g.hosts {
		host.lastTurn = s.turn
		host.asking++
		host.unanswered = append(host.unanswered, t)
	}
	t.aging = time.AfterFunc(slowRun, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.age()
		s.dispatch()
	})
	close(t.admitted)
}

func (t *ticket) age() {
	if t.recent {
		t.recent = false
		t.scheduler.recent--
	}
}

// wait returns when the run may start.
func (t *ticket) wait(ctx context.Context) error {
	select {
	case <-t.admitted:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// makeWay lets another run start while this one waits for a push, which the other may then share.
func (t *ticket) makeWay() bool {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	if t.aside || t.group.aside == maxAside || len(t.group.waiting) == 0 {
		return false
	}
	t.aside = true
	t.group.aside++
	t.age()
	t.scheduler.dispatch()
	return true
}

// answered records that the run's hosts have answered.
func (t *ticket) answered() {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	t.stopAsking(true)
}

// ended records what the end of a run shows about its hosts.
func (t *ticket) ended(ctx context.Context, failure error) {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	switch reason := fault.ReasonOf(failure); {
	case failure == nil:
		t.stopAsking(true)
	case ctx.Err() != nil && time.Since(t.startedAt) < slowRun, reason == fault.InvalidPlan, reason == fault.InvalidReference, reason == fault.HostNotAllowed:
		// This run has heard nothing from them, and may never have asked.
		for _, host := range t.group.hosts {
			host.unanswered = slices.DeleteFunc(host.unanswered, func(other *ticket) bool { return other == t })
		}
		t.stopAsking(false)
	}
}

func (t *ticket) stopAsking(answered bool) {
	if !t.asking {
		return
	}
	t.asking = false
	for _, host := range t.group.hosts {
		if host.asking--; answered {
			host.unanswered, host.askedInVain = nil, time.Time{}
		} else if i := slices.Index(host.unanswered, t); i >= 0 {
			host.unanswered = slices.Delete(host.unanswered, i, i+1)
			if host.askedInVain.IsZero() || t.startedAt.Before(host.askedInVain) {
				host.askedInVain = t.startedAt
			}
		}
	}
}

// leave ends the run or its wait.
func (t *ticket) leave() {
	s, g := t.scheduler, t.group
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.startedAt.IsZero() {
		g.waiting = slices.DeleteFunc(g.waiting, func(other *ticket) bool { return other == t })
	} else {
		t.aging.Stop()
		t.age()
		// A quick refusal is an answer too.
		t.stopAsking(time.Since(t.startedAt) < slowRun)
		g.running--
	}
	if t.aside {
		g.aside--
	}
	if g.running == 0 && len(g.waiting) == 0 {
		delete(s.groups, g.key)
		g.namespace.quit(s.namespaces)
		for _, host := range g.hosts {
			host.quit(s.hosts)
		}
	}
	s.dispatch()
}

// silentHosts returns the hosts for whose first answer the run, or the runs that it waits behind,
// have waited longer than patience. If no host stands out, these are all of the run's.
func (t *ticket) silentHosts(patience time.Duration) []string {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	var all, silent []string
	for _, host := range t.group.hosts {
		all = append(all, host.name)
		if host.asking > 0 && host.silentFor(patience) {
			silent = append(silent, host.name)
		}
	}
	switch {
	case time.Since(t.enteredAt) < patience:
		// A host that shares its runs with a silent one looks silent too, until a run without that one gets its turn.
		return nil
	case t.startedAt.IsZero():
		return silent
	case !t.asking || time.Since(t.startedAt) < patience:
		return nil
	case len(silent) > 0:
		return silent
	default:
		return all
	}
}
