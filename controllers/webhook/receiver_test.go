package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"renderplan.dev/renderplan/api/v1alpha1"
)

const (
	token   = "s3cret"
	httpURL = "https://git.example.com/Shop/config.git"
	sshURL  = "git@ssh.example.com:Shop/config.git"
)

// memory holds plans of one namespace. Its Secret "hook" has the token.
type memory struct {
	plans     []v1alpha1.RenderPlan
	requested []string
}

func (m *memory) Subscribed(_ context.Context, key string) ([]v1alpha1.RenderPlan, error) {
	return slices.DeleteFunc(slices.Clone(m.plans), func(rp v1alpha1.RenderPlan) bool { return !slices.Contains(Keys(&rp), key) }), nil
}

func (m *memory) Secret(_ context.Context, name types.NamespacedName) (map[string][]byte, error) {
	return map[string]map[string][]byte{
		"hook":    {"token": []byte(token + "\r\n")},
		"signing": {"token": []byte("whsec_" + base64.StdEncoding.EncodeToString([]byte(token)))},
		"other":   {"token": []byte("another")},
		"empty":   {"token": []byte("\n")},
	}[name.Name], nil
}

func (m *memory) Request(_ context.Context, plan types.NamespacedName) error {
	m.requested = append(m.requested, plan.Name)
	return nil
}

func planOn(name, address, secret string, ref *v1alpha1.GitRef) v1alpha1.RenderPlan {
	rp := v1alpha1.RenderPlan{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}}
	rp.Spec.Source = v1alpha1.Source{URL: address, Ref: ref}
	if secret != "" {
		rp.Spec.Source.Webhook = &v1alpha1.Webhook{SecretRef: v1alpha1.SecretRef{Name: secret}}
	}
	return rp
}

type request struct {
	header map[string]string
	body   string
}

func sign(key, message string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return hex.EncodeToString(mac.Sum(nil))
}

func pushJSON(ref string) string {
	return fmt.Sprintf(`{"ref":%q,"repository":{"clone_url":%q,"ssh_url":%q,"default_branch":"main"}}`, ref, httpURL, sshURL)
}

func github(key, body string) request {
	return request{map[string]string{"X-GitHub-Event": "push", "X-Hub-Signature-256": "sha256=" + sign(key, body)}, body}
}

func form(text string) string { return url.Values{"payload": {text}}.Encode() }

var forges = map[string]func(key, ref string) request{
	"GitHub":      func(key, ref string) request { return github(key, pushJSON(ref)) },
	"GitHub form": func(key, ref string) request { return github(key, form(pushJSON(ref))) },
	"Gitea form": func(key, ref string) request {
		signature := sign(key, pushJSON(ref))
		return request{map[string]string{
			"X-Gitea-Event": "push", "X-Gitea-Signature": signature,
			"X-GitHub-Event": "push", "X-Hub-Signature-256": "sha256=" + signature,
		}, form(pushJSON(ref))}
	},
	"GitLab": func(key, ref string) request {
		event := "Push Hook"
		if strings.HasPrefix(ref, "refs/tags/") {
			event = "Tag Push Hook"
		}
		return request{
			map[string]string{"X-Gitlab-Event": event, "X-Gitlab-Token": key},
			fmt.Sprintf(`{"ref":%q,"project":{"git_http_url":%q,"git_ssh_url":%q,"default_branch":"main"}}`, ref, httpURL, sshURL),
		}
	},
}

// send delivers one request to a new receiver, and returns its answer and the plans that it asked to run.
func send(t *testing.T, plans []v1alpha1.RenderPlan, r request) (answer string, requested []string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	cluster := &memory{plans: plans}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- NewReceiver(cluster, logr.Discard()).Serve(ctx, listener) }()
	defer stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+listener.Addr().String()+"/hook", strings.NewReader(r.body))
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range r.header {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	stop()
	if err := <-served; err != nil {
		t.Fatal(err)
	}
	slices.Sort(cluster.requested)
	return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(body))), cluster.requested
}

func TestPushRunsThePlansOnItsRef(t *testing.T) {
	suspended := planOn("suspended", httpURL, "hook", nil)
	suspended.Spec.Suspend = true
	plans := []v1alpha1.RenderPlan{
		planOn("head", "https://git.example.com/shop/config", "hook", nil),
		planOn("main", "ssh://git@ssh.example.com/Shop/config", "hook", &v1alpha1.GitRef{Branch: "main"}),
		planOn("dev", "https://bot@GIT.example.com/Shop/config.git/", "hook", &v1alpha1.GitRef{Branch: "team/dev"}),
		planOn("tag", sshURL, "hook", &v1alpha1.GitRef{Tag: "v1.2.0"}),
		planOn("range", httpURL, "hook", &v1alpha1.GitRef{SemVer: "1.x"}),
		planOn("commit", httpURL, "hook", &v1alpha1.GitRef{Commit: strings.Repeat("a", 40)}),
		planOn("not-opted-in", httpURL, "", nil),
		planOn("another-token", httpURL, "other", nil),
		planOn("another-repository", "https://git.example.com/Shop/config2.git", "hook", nil),
		suspended,
	}
	for ref, want := range map[string][]string{
		"refs/heads/main":     {"head", "main"},
		"refs/heads/team/dev": {"dev"},
		"refs/heads/v1.2.0":   nil,
		"refs/tags/v1.2.0":    {"range", "tag"},
		"refs/tags/1.3.0":     {"range"},
		"refs/tags/v2.0.0":    nil,
		"refs/tags/main":      nil,
	} {
		for forge, push := range forges {
			answer, got := send(t, plans, push(token, ref))
			if diff := cmp.Diff(want, got); diff != "" || answer != "202 accepted" {
				t.Errorf("%s, %s: answer %q, runs (-want +got):\n%s", forge, ref, answer, diff)
			}
		}
	}
}

func TestAPullRequestRunsThePlansThatPreviewIt(t *testing.T) {
	previewing := func(name string, ref *v1alpha1.GitRef, forks bool) v1alpha1.RenderPlan {
		rp := planOn(name, httpURL, "hook", ref)
		rp.Spec.Source.PullRequests = &v1alpha1.SourcePullRequests{Forks: forks}
		return rp
	}
	plans := []v1alpha1.RenderPlan{
		previewing("main", nil, false), previewing("forks", nil, true), previewing("dev", &v1alpha1.GitRef{Branch: "dev"}, true), planOn("no-previews", httpURL, "hook", nil),
	}
	for head, want := range map[int][]string{1: {"forks", "main"}, 2: {"forks"}} {
		pull := fmt.Sprintf(`{"pull_request":{"base":{"ref":"main","repo":{"id":1}},"head":{"ref":"dev","repo":{"id":%d}}},`+
			`"repository":{"clone_url":%q,"default_branch":"main"}}`, head, httpURL)
		merge := fmt.Sprintf(`{"object_attributes":{"target_branch":"main","source_branch":"dev","target_project_id":1,"source_project_id":%d},`+
			`"project":{"git_http_url":%q,"default_branch":"main"}}`, head, httpURL)
		for name, r := range map[string]request{
			"GitHub": {map[string]string{"X-GitHub-Event": "pull_request", "X-Hub-Signature-256": "sha256=" + sign(token, pull)}, pull},
			"Gitea":  {map[string]string{"X-Gitea-Event": "pull_request", "X-Gitea-Signature": sign(token, pull)}, pull},
			"GitLab": {map[string]string{"X-Gitlab-Event": "Merge Request Hook", "X-Gitlab-Token": token}, merge},
		} {
			if answer, runs := send(t, plans, r); answer != "202 accepted" || !slices.Equal(slices.Sorted(slices.Values(runs)), want) {
				t.Errorf("%s, from repository %d: answer %q, runs %v", name, head, answer, runs)
			}
			// No preview takes it, so it is answered like any other event.
			otherToken := previewing("another-token", nil, true)
			otherToken.Spec.Source.Webhook.SecretRef.Name = "other"
			if answer, runs := send(t, []v1alpha1.RenderPlan{plans[3], otherToken}, r); answer != "200 ignored: not a push" || len(runs) != 0 {
				t.Errorf("%s, with no preview: answer %q, runs %v", name, answer, runs)
			}
		}
	}
}

func TestRefusalsAreAllAlike(t *testing.T) {
	const want = "401 the token is wrong, or no plan takes webhooks from this repository"
	for name, c := range map[string]struct{ address, secret, key string }{
		"wrong token":    {httpURL, "hook", "guess"},
		"no token":       {httpURL, "hook", ""},
		"empty token":    {httpURL, "empty", ""},
		"missing Secret": {httpURL, "absent", ""},
		"no such plan":   {"https://git.example.org/shop/config.git", "hook", token},
	} {
		for _, forge := range []string{"GitHub", "GitLab"} {
			t.Run(name+"/"+forge, func(t *testing.T) {
				t.Parallel()
				answer, runs := send(t, []v1alpha1.RenderPlan{planOn("shop", c.address, c.secret, nil)}, forges[forge](c.key, "refs/heads/main"))
				if answer != want || len(runs) != 0 {
					t.Errorf("answer %q, runs %v", answer, runs)
				}
			})
		}
	}
}

func TestOtherRequestsRunNothing(t *testing.T) {
	push := pushJSON("refs/heads/main")
	for want, r := range map[string]request{
		"200 ignored":                  {map[string]string{"X-GitHub-Event": "ping"}, "{}"},
		"200 ignored: not a push":      {map[string]string{"X-GitHub-Event": "pull_request"}, "{}"},
		"400 this is not a webhook":    {nil, push},
		"400 the body is not the JSON": github(token, push[:20]),
		"400 the body is not a valid":  github(token, "payload=%zz"),
		"400 the push names no ref":    github(token, "{}"),
		"401 the token is wrong":       {github(token, pushJSON("refs/heads/dev")).header, push},
		"413 the body is larger":       github(token, push+strings.Repeat(" ", maxBodyBytes)),
	} {
		answer, runs := send(t, []v1alpha1.RenderPlan{planOn("shop", httpURL, "hook", nil)}, r)
		if !strings.HasPrefix(answer, want) || len(runs) != 0 {
			t.Errorf("answer %q and runs %v, want %q and none", answer, runs, want)
		}
	}
}

func TestBurstNamesEachPlanOnceAndLosesNoLaterPush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, shop := newBurst(), types.NamespacedName{Name: "shop"}
		for range 2 {
			for range 10 {
				b.add(shop)
			}
			if !b.wait(t.Context()) {
				t.Fatal("the burst did not end")
			}
			if diff := cmp.Diff([]types.NamespacedName{shop}, b.take()); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func FuzzParseDelivery(f *testing.F) {
	f.Add(pushJSON("refs/heads/main"))
	f.Add(form(pushJSON("refs/tags/v1.0.0")))
	f.Fuzz(func(t *testing.T, body string) {
		d, err := parseDelivery(http.Header{"X-Github-Event": {"push"}}, []byte(body))
		if err == nil && (d.provedBy([]byte(token)) || slices.Contains(d.repositories, "")) {
			t.Errorf("an unsigned body passed, or named the plans that have not opted in: %q", body)
		}
	})
}

// slow is a busy API server.
type slow struct{ *memory }

func (s slow) Request(ctx context.Context, plan types.NamespacedName) error {
	if time.Sleep(time.Second); ctx.Err() != nil {
		return ctx.Err()
	}
	return s.memory.Request(ctx, plan)
}

func TestEveryPlanOfALargeBurstIsRequested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plans := slow{&memory{}}
		receiver := NewReceiver(plans, logr.Discard())
		for i := range 500 {
			receiver.burst.add(types.NamespacedName{Name: fmt.Sprint(i)})
		}
		if receiver.requestRuns(t.Context()); len(plans.requested) != 500 {
			t.Errorf("%d of 500 plans were requested", len(plans.requested))
		}
	})
}
