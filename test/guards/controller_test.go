package guards

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
)

// tenants are the teams that share one controller.
type tenants struct {
	*cluster.Cluster
	controller *cluster.Controller
}

func (c tenants) apply(s *site, p plan) *v1alpha1.RenderPlan {
	s.t.Helper()
	namespace := "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + p.namespace + "}\n---\n"
	p.name = strings.ToLower(strings.ReplaceAll(p.name, " ", "-"))
	must(s.t, c.Apply(s.t.Context(), []byte(namespace+s.text(p))))
	rp := &v1alpha1.RenderPlan{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.name}}
	// A plan that outlived its servers would go on calling their ports.
	s.t.Cleanup(func() { must(s.t, client.IgnoreNotFound(c.Client.Delete(context.Background(), rp))) })
	return rp
}

func TestController(t *testing.T) {
	t.Parallel()
	c := tenants{Cluster: cluster.New(t)}
	c.controller = c.Controller(t, cluster.ControllerOptions{Args: []string{"--workers=1", "--max-worker-memory=300Mi", "--log-level=trace"}})
	t.Run("other plans go on", c.otherPlansGoOn)
	t.Run("namespaces", c.namespaces)
	t.Run("file URLs", c.fileURLs)
	t.Run("credentials", c.credentials)
	absent(t, "the log", c.controller.Log(), "goroutine ")
	must(t, c.controller.Stop())
	t.Run("allowed hosts", c.allowedHosts)
}

func (c tenants) otherPlansGoOn(t *testing.T) {
	// The loop holds the only worker for longer than the test waits.
	looping := c.apply(startSite(t, chart(endlessLoop)), plan{namespace: "careless", name: "loop"})
	c.Wait(t, looping, func(rp *v1alpha1.RenderPlan) bool { return len(rp.Status.Conditions) > 0 })

	refused := map[*v1alpha1.RenderPlan]fault.Reason{
		c.apply(startSite(t, chart(endlessGrowth)), plan{namespace: "careless", name: "growth"}):                      fault.LimitExceeded,
		c.apply(startSite(t, app(widget+aliases(9))), plan{namespace: "careless", name: "aliases"}):                   fault.LimitExceeded,
		c.apply(startSite(t, app(configMap("a,b"), "namePrefix: p-")), plan{namespace: "careless", name: "crashing"}): fault.BuildFailed,
	}
	s := startSite(t, app(widget))
	careful := c.apply(s, plan{namespace: "careful", name: "shop"})
	c.Wait(t, careful, cluster.Ready)
	for rp, reason := range refused {
		c.Wait(t, rp, cluster.Failed(reason))
	}
	commit := s.push(app(configMap("next")))
	must(t, c.Request(t.Context(), careful))
	c.Wait(t, careful, cluster.Rendered(commit))
}

func (c tenants) namespaces(t *testing.T) {
	s := startSite(t, app(configMap("confidential")+"data:\n  region: none # kpt-set: ${region}\n"))
	s.server.RequireAuth(user, password)
	const setter = "setters: [{name: region, valueFrom: {configMapKeyRef: {name: site, key: region}}}]"
	owner := private()
	owner.namespace, owner.name, owner.spec = "owner", "shop", setter
	rp := c.apply(s, owner)
	must(t, c.Apply(t.Context(), []byte(configMap("site")+"  namespace: owner\ndata: {region: north}\n")))
	c.Wait(t, rp, cluster.Ready)

	own := startSite(t, app(widget))
	commit := fmt.Sprintf("ref: {commit: %q}", s.source.Tip("main"))
	for _, try := range []struct {
		plan
		want fault.Reason
	}{
		{plan{name: "secret", sourceURL: s.source.URL, source: useLogin}, fault.InvalidReference},
		{plan{name: "config map", spec: setter}, fault.InvalidReference},
		{plan{name: "shop", sourceURL: s.source.URL, source: commit}, fault.AuthenticationFailed},
		{plan{name: "commit", source: commit}, fault.RefNotFound},
	} {
		try.namespace = "neighbour"
		c.Wait(t, c.apply(own, try.plan), cluster.Failed(try.want))
	}
	if got := own.published(); len(got) > 0 {
		t.Errorf("the neighbour published %q", got)
	}
}

func (c tenants) fileURLs(t *testing.T) {
	s := startSite(t, app(widget))
	source, output := "file://"+s.source.Dir, "file://"+s.output.Dir
	s.source.Commit(t, "based", "Use a base", files{"app/kustomization.yaml": fmt.Sprintf("resources: ['%s//app?ref=main']", source)})
	for _, p := range []plan{
		{name: "source", sourceURL: source},
		{name: "output", outputURL: output},
		{name: "base", source: "ref: {branch: based}", spec: fmt.Sprintf("build: {remotes: [{prefix: %q}]}", source)},
	} {
		p.namespace = "local"
		c.Wait(t, c.apply(s, p), func(rp *v1alpha1.RenderPlan) bool {
			return cluster.Failed(fault.InvalidPlan)(rp) && strings.Contains(fmt.Sprint(rp.Status.Conditions), "file:")
		})
	}
	if got := s.published(); len(got) > 0 {
		t.Errorf("published %q", got)
	}
}

func (c tenants) credentials(t *testing.T) {
	s, careless := startSite(t, app(widget)), newWeb(t, repeatCredentials)
	s.server.RequireAuth(user, password)
	inURL := plan{namespace: "secretive", name: "in url", sourceURL: withPassword(s.source.URL), outputURL: withPassword(s.output.URL)}
	rp := c.apply(s, inURL)
	c.Wait(t, rp, cluster.Ready)
	// A new location is reported beside the old one.
	inURL.git = "path: moved"
	c.Wait(t, c.apply(s, inURL), cluster.Ready)
	inURL.name, inURL.sourceURL = "mistyped", inURL.sourceURL+"?ref=main"
	c.Wait(t, c.apply(s, inURL), cluster.Failed(fault.InvalidPlan))
	for _, name := range []string{"source", "output", "registry", "gitea", "remote base", "chart index"} {
		s, p := follow(t, routes()[name], careless.url)
		p.namespace, p.name = "secretive", name
		c.Wait(t, c.apply(s, withCredentials(p, careless.host)), cluster.Failed(fault.AuthenticationFailed))
	}

	var events corev1.EventList
	cluster.Eventually(t, func() error {
		if err := c.Client.List(t.Context(), &events); err != nil || strings.Contains(fmt.Sprint(events), "chart-index") {
			return err
		}
		return fmt.Errorf("the last plan has none of the %d events", len(events.Items))
	})
	var plans v1alpha1.RenderPlanList
	must(t, c.Client.List(t.Context(), &plans))
	for _, rp := range plans.Items {
		status, err := json.Marshal(rp.Status)
		must(t, err)
		absent(t, "the status of "+rp.Name, string(status), credentials()...)
	}
	absent(t, "an event", fmt.Sprint(events), credentials()...)
	absent(t, "a metric", fmt.Sprint(c.controller.Metrics(t)), credentials()...)
	absent(t, "the log", c.controller.Log(), credentials()...)
	absent(t, "the output", s.history(), credentials()...)
}

func (c tenants) allowedHosts(t *testing.T) {
	s, unlisted := startSite(t, app(widget)), newWeb(t, http.NotFound)
	c.Controller(t, cluster.ControllerOptions{Args: []string{"--allowed-hosts=" + hostOf(s.server.URL)}})
	c.Wait(t, c.apply(s, plan{namespace: "confined", name: "inside"}), cluster.Ready)
	c.Wait(t, c.apply(s, plan{namespace: "confined", name: "outside", sourceURL: unlisted.url + "/source.git"}), cluster.Failed(fault.HostNotAllowed))
	if n := unlisted.connections.Load(); n > 0 {
		t.Errorf("the unlisted host had %d connections", n)
	}
}
