package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// The scenarios share one controller, so each also runs beside the others' hung plans.
func TestSlowAndBrokenRemotes(t *testing.T) {
	t.Parallel()
	c := cluster.New(t)
	c.Controller(t, cluster.ControllerOptions{Args: []string{"--concurrent=2", "--min-retry-delay=10ms", "--max-retry-delay=20ms"}})
	for name, scenario := range map[string]func(team){
		"a corrected setter is all that is published": correctSetter,
		"a deleted plan publishes nothing":            deleteDuringRun,
		"a suspended plan publishes nothing":          suspendDuringRun,
		"a corrected URL replaces a hung one":         correctURL,
		"resets are reported once":                    resets,
		"a hung host stops only its own plans":        hungHost,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newTeam(t, c))
		})
	}
}

// holdFirstFetch keeps a run in its fetch until the controller gives that request up.
func holdFirstFetch(server *gittest.Server) (held, abandoned chan struct{}) {
	held, abandoned = make(chan struct{}), make(chan struct{})
	var seen atomic.Bool
	server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if kind != gittest.Fetch || seen.Swap(true) {
			git.ServeHTTP(w, r)
			return
		}
		close(held)
		<-r.Context().Done()
		close(abandoned)
	})
	return held, abandoned
}

func correctSetter(t team) {
	server, repo := t.shopRepo()
	held, abandoned := holdFirstFetch(server)
	region := func(value string) []v1alpha1.Setter { return []v1alpha1.Setter{{Name: "region", Value: &value}} }
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) { rp.Spec.Setters = region("typo") })
	receive(t, held)
	t.edit(rp, func() { rp.Spec.Setters = region("fixed") })
	receive(t, abandoned)
	t.wait(rp, cluster.Ready)
	t.contains(repo.Files(t, "rendered")[prodCart], "value: fixed\n")
	t.equal("pushes", 1, server.Counts().Pushes)
	t.events("Published")
}

func deleteDuringRun(t team) {
	for _, policy := range []v1alpha1.DeletionPolicy{v1alpha1.DeletionPolicyOrphan, v1alpha1.DeletionPolicyDelete} {
		server, repo := t.shopRepo()
		held, abandoned := holdFirstFetch(server)
		rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) { rp.Spec.DeletionPolicy = policy })
		receive(t, held)
		t.delete(rp)
		receive(t, abandoned)
		t.equal("pushes", 0, server.Counts().Pushes)
	}
}

func suspendDuringRun(t team) {
	server, repo := t.shopRepo()
	held, _ := holdFirstFetch(server)
	rp := t.plan(repo.URL, nil)
	receive(t, held)
	t.edit(rp, func() { rp.Spec.Suspend = true })
	t.wait(rp, observed)
	t.equal("conditions", []string{"Ready=Unknown/Suspended"}, states(rp))
	t.equal("pushes", 0, server.Counts().Pushes)
}

func correctURL(t team) {
	hung, wrong := t.shopRepo()
	hang(hung)
	rp := t.plan(wrong.URL, nil)
	t.wait(rp, func(rp *v1alpha1.RenderPlan) bool { return conditions.Has(rp, meta.ReadyCondition) })
	t.equal("conditions before any answer", []string{"Reconciling=True/Progressing", "Ready=Unknown/Progressing"}, states(rp))
	_, repo := t.shopRepo()
	t.edit(rp, func() { rp.Spec.Source.URL = repo.URL })
	t.wait(rp, cluster.Rendered(repo.Tip("main")))
}

func resets(t team) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	t.must(err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer func() { _ = listener.Close() }()
	var connections atomic.Int64
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			// Some are reset before the request, and some after it.
			if connections.Add(1)%2 == 0 {
				_, _ = conn.Read(make([]byte, 1))
			}
			_ = conn.SetLinger(0)
			_ = conn.Close()
		}
	})
	rp := t.plan("http://"+listener.Addr().String()+"/shop.git", nil)
	t.wait(rp, cluster.Failed(fault.GitOperationFailed))
	t.contains(readyMessage(rp), "the connection was closed")
	version, goal := rp.ResourceVersion, connections.Load()+40
	cluster.Eventually(t, func() error {
		if n := connections.Load(); n < goal {
			return fmt.Errorf("%d connections of %d", n, goal)
		}
		return nil
	})
	t.reload(rp)
	t.equal("resourceVersion", version, rp.ResourceVersion)
	t.events("GitOperationFailed")
}

func hungHost(t team) {
	server, repo := t.shopRepo()
	var plans []*v1alpha1.RenderPlan
	for i := range 5 {
		plans = append(plans, t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
			rp.Name, rp.Spec.Output.Git.Branch = fmt.Sprint("hung", i), fmt.Sprint("hung", i)
			rp.Spec.Interval = &metav1.Duration{Duration: time.Second}
		}))
	}
	for _, rp := range plans {
		t.wait(rp, cluster.Ready)
	}
	release := hang(server)
	// Two of them are running, and three are waiting for their turn.
	for _, rp := range plans {
		t.wait(rp, cluster.Failed(fault.Timeout))
		t.equal("the message", "no answer from "+strings.Split(repo.URL, "/")[2]+"; still waiting", readyMessage(rp))
	}
	_, healthy := t.shopRepo()
	t.wait(t.plan(healthy.URL, nil), cluster.Ready)

	release()
	for _, rp := range plans {
		t.wait(rp, cluster.Ready)
	}
	t.events(strings.Fields(strings.Repeat("Published Timeout Recovered ", len(plans)) + "Published")...)
}
