// Package e2e drives the built controller through a real API server, against real Git servers.
package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

const (
	root        = "../.."
	prodOverlay = "overlays/prod/kustomization.yaml"
	prodCart    = "prod/shop_deployment.apps_cart.yaml"
)

// A team is one test's namespace.
type team struct {
	*testing.T
	cluster   *cluster.Cluster
	namespace string
}

func newTeam(t *testing.T, c *cluster.Cluster) team {
	t.Helper()
	tm := team{t, c, "team-" + strings.ToLower(rand.Text()[:8])}
	tm.must(c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tm.namespace}}))
	t.Cleanup(func() {
		tm.must(c.Client.DeleteAllOf(context.Background(), &v1alpha1.RenderPlan{}, client.InNamespace(tm.namespace)))
	})
	return tm
}

func (t team) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t team) equal(what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (t team) contains(text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in:\n%s", part, text)
	}
}

func (t team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

// put creates or replaces a Secret or a ConfigMap.
func (t team) put(object client.Object) {
	t.Helper()
	err := t.cluster.Client.Create(t.Context(), object)
	if apierrors.IsAlreadyExists(err) {
		err = t.cluster.Client.Update(t.Context(), object)
	}
	t.must(err)
}

func (t team) secret(name string, data map[string][]byte) *v1alpha1.SecretRef {
	t.Helper()
	t.put(&corev1.Secret{ObjectMeta: t.meta(name), Data: data})
	return &v1alpha1.SecretRef{Name: name}
}

func (t team) webhook(name, token string) *v1alpha1.Webhook {
	t.Helper()
	return &v1alpha1.Webhook{SecretRef: *t.secret(name, map[string][]byte{"token": []byte(token)})}
}

// shop returns the files of examples/shop.
func (t team) shop() map[string]string {
	t.Helper()
	files, example := map[string]string{}, os.DirFS(root+"/examples/shop")
	t.must(fs.WalkDir(example, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(example, path)
		files[path] = string(text)
		return err
	}))
	return files
}

// promote returns the change that gives production a new image tag.
func (t team) promote(tag string) map[string]string {
	return map[string]string{prodOverlay: strings.Replace(t.shop()[prodOverlay], "1.4.2", tag, 1)}
}

// shopRepo serves the example from a Git server of its own.
func (t team) shopRepo() (*gittest.Server, *gittest.Repo) {
	t.Helper()
	server := gittest.NewServer(t)
	repo := server.Repo(t, "shop")
	repo.Commit(t, "main", "Add the shop", t.shop())
	return server, repo
}

// plan creates the example's plan, with an interval that no test outlasts.
func (t team) plan(url string, edit func(*v1alpha1.RenderPlan)) *v1alpha1.RenderPlan {
	t.Helper()
	rp := &v1alpha1.RenderPlan{}
	t.must(yaml.UnmarshalStrict([]byte(t.shop()["plan.yaml"]+"  interval: 24h\n"), rp))
	rp.Namespace, rp.Spec.Source.URL = t.namespace, url
	if edit != nil {
		edit(rp)
	}
	t.must(t.cluster.Client.Create(t.Context(), rp))
	return rp
}

func (t team) edit(rp *v1alpha1.RenderPlan, change func()) {
	t.Helper()
	patch := client.MergeFrom(rp.DeepCopy())
	change()
	t.must(t.cluster.Client.Patch(t.Context(), rp, patch))
}

func (t team) wait(rp *v1alpha1.RenderPlan, state cluster.State) {
	t.Helper()
	t.cluster.Wait(t, rp, state)
}

func (t team) request(rp *v1alpha1.RenderPlan) {
	t.Helper()
	t.must(t.cluster.Request(t.Context(), rp))
}

func (t team) reload(rp *v1alpha1.RenderPlan) {
	t.Helper()
	t.wait(rp, func(*v1alpha1.RenderPlan) bool { return true })
}

func observed(rp *v1alpha1.RenderPlan) bool { return rp.Status.ObservedGeneration == rp.Generation }

func readyMessage(rp *v1alpha1.RenderPlan) string {
	return conditions.GetMessage(rp, meta.ReadyCondition)
}

// states gives the conditions as "Type=Status/Reason".
func states(rp *v1alpha1.RenderPlan) (all []string) {
	for _, c := range rp.Status.Conditions {
		all = append(all, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return all
}

// events waits until the namespace's events have just these reasons, repeats counted, and returns their messages.
func (t team) events(reasons ...string) (messages string) {
	t.Helper()
	cluster.Eventually(t, func() error {
		var list corev1.EventList
		t.must(t.cluster.Client.List(t.Context(), &list, client.InNamespace(t.namespace)))
		var got []string
		var silences int
		messages = ""
		for _, event := range list.Items {
			// On a busy machine any server may be slow to answer. The plan says so, and then recovers.
			if strings.HasSuffix(event.Message, "; still waiting") && !slices.Contains(reasons, event.Reason) {
				silences += int(event.Count)
				continue
			}
			got = append(got, slices.Repeat([]string{event.Reason}, int(event.Count))...)
			messages += event.Message + "\n"
		}
		matches := false
		for recoveries := range silences + 1 {
			want := slices.Concat(reasons, slices.Repeat([]string{"Recovered"}, recoveries))
			matches = matches || slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		}
		if !matches {
			return fmt.Errorf("the events are %v, want %v:\n%s", got, reasons, messages)
		}
		return nil
	})
	return messages
}

// dir writes files to a new directory.
func (t team) dir(files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		t.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		t.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// run runs a program with none of the user's configuration, and returns its output.
func (t team) run(program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = []string{"PATH=", "HOME=" + t.TempDir()}, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}
