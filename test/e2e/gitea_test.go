package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gitea"
	"renderplan.dev/renderplan/test/services"
)

// forge is a Gitea, and a controller that posts its events to notified.
type forge struct {
	*gitea.Server
	controller *cluster.Controller
	notified   chan eventv1.Event
}

func TestWithGitea(t *testing.T) {
	t.Parallel()
	f := forge{Server: gitea.Start(t), notified: make(chan eventv1.Event, 1000)}
	notifications := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event eventv1.Event
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		f.notified <- event
	}))
	t.Cleanup(notifications.Close)
	c := cluster.New(t)
	f.controller = c.Controller(t, cluster.ControllerOptions{Args: []string{"--events-addr", notifications.URL, "--log-level", "debug"}})

	t.Run("HTTP", func(t *testing.T) { f.overHTTP(newTeam(t, c)) })
	t.Run("SSH and OCI", func(t *testing.T) { f.overSSH(newTeam(t, c)) })
	t.Run("credentials", func(t *testing.T) { f.credentials(newTeam(t, c)) })
	t.Run("previews", func(t *testing.T) { f.previews(newTeam(t, c)) })
	t.Run("previews by polling", func(t *testing.T) { f.polledPreviews(newTeam(t, c)) })
	t.Run("a hanging preview delays no publication", func(t *testing.T) { f.slowPreviews(newTeam(t, c)) })
	t.Run("webhook", func(t *testing.T) { f.webhook(newTeam(t, c)) })
}

func (f forge) shopRepo(t team) (*gitea.Repo, string) {
	repo := f.CreateRepo(t, t.namespace)
	return repo, repo.Commit(t, "main", "Add the shop", t.shop())
}

func (f forge) overHTTP(t team) {
	repo, commit := f.shopRepo(t)
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
		rp.Annotations = map[string]string{"event.toolkit.fluxcd.io/env": "prod"}
		rp.Spec.Source.SecretRef = t.secret("git", f.HTTPSecret())
	})
	t.wait(rp, cluster.Rendered(commit))
	t.equal("revision", "main@sha1:"+commit, rp.Status.SourceRevision)
	t.equal("commit", repo.Tip(t, "rendered"), rp.Status.Output.Commit)
	t.equal("objects", 6, rp.Status.Output.Objects)

	t.events("Published")
	event := receive(t, f.notified)
	t.equal("notification",
		[]string{"RenderPlan", "shop", "info", "Published", "renderplan-controller"},
		[]string{event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Severity, event.Reason, event.ReportingController})
	t.equal("notification's metadata", map[string]string{
		"renderplan.dev/revision":     rp.Status.SourceRevision,
		"renderplan.dev/outputCommit": rp.Status.Output.Commit,
		"event.toolkit.fluxcd.io/env": "prod",
	}, event.Metadata)

	f.sameTreeAsCLI(t, repo, rp)
	fluxBuilds(t, repo.Files(t, "rendered"))
}

func (f forge) sameTreeAsCLI(t team, repo *gitea.Repo, live *v1alpha1.RenderPlan) {
	rp := v1alpha1.RenderPlan{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: t.meta(live.Name), Spec: *live.Spec.DeepCopy(),
	}
	rp.Spec.Output.Git.Branch = "by-cli"
	planText, err := yaml.Marshal(rp)
	t.must(err)
	secretText, err := yaml.Marshal(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: t.meta("git"), Data: f.HTTPSecret(),
	})
	t.must(err)
	dir := t.dir(map[string]string{"plan.yaml": string(planText) + "---\n" + string(secretText)})
	t.run(services.Binary(t), "publish", "-f", filepath.Join(dir, "plan.yaml"))
	repo.Fetch(t)
	t.equal("the CLI's tree", repo.Git(t, "rev-parse", "origin/rendered^{tree}"), repo.Git(t, "rev-parse", "origin/by-cli^{tree}"))
}

// fluxBuilds compares what Flux makes of the branch with kustomize's build of the source.
func fluxBuilds(t team, branch map[string]string) {
	sync := t.dir(map[string]string{"sync.yaml": `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec: {interval: 10m, path: ./prod, prune: true, sourceRef: {kind: GitRepository, name: shop}}
`})
	got, err := cluster.Decode([]byte(t.run(services.Path(t, services.Flux), "build", "kustomization", "shop", "--dry-run",
		"--kustomization-file", filepath.Join(sync, "sync.yaml"), "--path", filepath.Join(t.dir(branch), "prod"))))
	t.must(err)
	for _, object := range got {
		object.SetLabels(nil) // Flux's own; the example's objects have none
	}
	source := t.run(services.Path(t, services.Kustomize), "build", root+"/examples/shop/overlays/prod")
	want, err := cluster.Decode([]byte(strings.Replace(source, "value: local", "value: eu-west-1", 1)))
	t.must(err)
	byKind := func(a, b *unstructured.Unstructured) int { return strings.Compare(a.GetKind(), b.GetKind()) }
	slices.SortFunc(want, byKind)
	slices.SortFunc(got, byKind)
	t.equal("flux build", want, got)
}

func (f forge) overSSH(t team) {
	repo, commit := f.shopRepo(t)
	rp := t.plan(repo.SSHURL, func(rp *v1alpha1.RenderPlan) {
		rp.Spec.Source.SecretRef = t.secret("git", f.SSHSecret())
		rp.Spec.Output.OCI = &v1alpha1.OCIOutput{URL: f.ArtifactURL("shop"), Insecure: true, SecretRef: t.secret("registry", f.RegistrySecret())}
	})
	t.wait(rp, cluster.Rendered(commit))
	first := rp.Status.Output
	t.contains(first.OCIDigest, "sha256:")

	commit = repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	t.request(rp)
	t.wait(rp, cluster.Rendered(commit))
	t.contains(repo.Files(t, "rendered")[prodCart], "cart:2.0.0\n")
	t.equal("the commit's parent", first.Commit, repo.Git(t, "rev-parse", rp.Status.Output.Commit+"^"))
	if rp.Status.Output.OCIDigest == first.OCIDigest {
		t.Error("the artifact's digest has not changed")
	}
}

func (f forge) credentials(t team) {
	const wrong = "not-the-password"
	repo, commit := f.shopRepo(t)
	newTeam(t.T, t.cluster).secret("git", f.HTTPSecret())
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) { rp.Spec.Source.SecretRef = &v1alpha1.SecretRef{Name: "git"} })
	t.wait(rp, cluster.Failed(fault.InvalidReference))

	t.secret("git", map[string][]byte{"username": []byte(f.User), "password": []byte(wrong)})
	t.wait(rp, cluster.Failed(fault.AuthenticationFailed))
	shown := readyMessage(rp)

	t.secret("git", f.HTTPSecret())
	t.wait(rp, cluster.Rendered(commit))
	shown += t.events("InvalidReference", "AuthenticationFailed", "Published") + f.controller.Log() + fmt.Sprint(f.controller.Metrics(t))
	if strings.Contains(shown, wrong) || strings.Contains(shown, f.Token) {
		t.Errorf("a password shows in:\n%s", shown)
	}
}

func (f forge) webhook(t team) {
	repo, commit := f.shopRepo(t)
	subscribe := func(name, address string, git map[string][]byte) *v1alpha1.RenderPlan {
		rp := t.plan(address, func(rp *v1alpha1.RenderPlan) {
			rp.Name, rp.Spec.Output.Git.Branch = name, name
			rp.Spec.Source.SecretRef = t.secret(name+"-git", git)
			rp.Spec.Source.Webhook = t.webhook(name+"-hook", "token of "+name)
		})
		t.wait(rp, cluster.Rendered(commit))
		return rp
	}
	hooked := subscribe("hooked", repo.SSHURL, f.SSHSecret())
	other := subscribe("other", strings.TrimSuffix(repo.URL, ".git"), f.HTTPSecret())

	answers := make(chan int, 100)
	controller, err := url.Parse(f.controller.WebhookURL)
	t.must(err)
	proxy := httputil.NewSingleHostReverseProxy(controller)
	proxy.ModifyResponse = func(r *http.Response) error { answers <- r.StatusCode; return nil }
	observer := httptest.NewServer(proxy)
	t.Cleanup(observer.Close)

	repo.AddWebhook(t, observer.URL+"/wrong", "a wrong token")
	repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	t.equal("the answer to a wrong token", http.StatusUnauthorized, receive(t, answers))

	// Any run that the wrong token had caused would be requested no later than this one.
	repo.AddWebhook(t, observer.URL+"/right", "token of hooked")
	commit = repo.Commit(t, "main", "Promote again", t.promote("3.0.0"))
	t.wait(hooked, cluster.Rendered(commit))
	t.contains(repo.Files(t, "hooked")[prodCart], "cart:3.0.0\n")
	t.reload(other)
	t.equal("the other plan's annotations", map[string]string(nil), other.Annotations)
	t.contains(repo.Files(t, "other")[prodCart], "cart:1.4.2\n")
	t.equal("rendered commits", "2", repo.Git(t, "rev-list", "--count", "origin/hooked"))
}

func receive[T any](t team, from <-chan T) (value T) {
	t.Helper()
	cluster.Eventually(t, func() error {
		select {
		case value = <-from:
			return nil
		default:
			return fmt.Errorf("no %T has come", value)
		}
	})
	return value
}
