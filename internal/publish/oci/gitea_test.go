package oci

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/dockerconfig"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/gitea"
	"renderplan.dev/renderplan/test/services"
)

func TestGiteaRegistry(t *testing.T) {
	server := gitea.Start(t)
	for name, test := range map[string]func(*testing.T, *gitea.Server, Config){
		"life": testLife, "flux": testFlux, "ownership": testOwnership, "credentials": testCredentials,
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(server.ArtifactURL("shop/" + name))
			config.Secret = server.RegistrySecret()
			test(t, server, config)
		})
	}
}

func testLife(t *testing.T, server *gitea.Server, config Config) {
	empty := must(read(t, config, ""))(t)
	if empty.Revision != "" || len(empty.Files) != 0 || must(empty.Provenance(t.Context()))(t) != nil {
		t.Errorf("before the first push: %+v", empty)
	}
	first := must(push(t.Context(), config, commitA, render("one")))(t)
	if !first.Changed || first.Head != head(t, config) {
		t.Errorf("first push: %+v; Head is %s", first, head(t, config))
	}
	if same := must(push(t.Context(), config, commitB, render("one")))(t); same.Changed || same.Revision != first.Revision || same.Head != first.Head {
		t.Errorf("unchanged content: %+v after %+v", same, first)
	}
	_, err := read(t, config, commitB)
	wantFault(t, err, fault.RefNotFound, "has no artifact")

	fewer := map[string]string{"a.yaml": "a: 1\n"}
	second := must(push(t.Context(), config, commitC, fewer))(t)
	for _, revision := range []string{"", "latest", "prod", commitC, second.Revision} {
		wantFiles(t, config, revision, fewer)
	}
	wantFiles(t, config, commitA, render("one"))
	want := proposal(commitA, nil).Provenance
	want.Commit = first.Revision
	if diff := cmp.Diff(&want, must(must(read(t, config, first.Revision))(t).Provenance(t.Context()))(t)); diff != "" {
		t.Error(diff)
	}

	must(server.API.DeletePackage(server.User, "container", "shop/life", "latest"))(t)
	if head(t, config) == second.Head {
		t.Error("Head missed a deleted tag")
	}
	if restored := must(push(t.Context(), config, commitB, fewer))(t); restored.Revision != second.Revision || head(t, config) != second.Head {
		t.Errorf("restoring a tag: %+v after %+v", restored, second)
	}

	config.URL += "-elsewhere"
	if again := must(push(t.Context(), config, commitA, render("one")))(t); again.Revision != first.Revision {
		t.Errorf("the same render is %s here and %s there", again.Revision, first.Revision)
	}
}

func flux(t *testing.T, server *gitea.Server, args ...string) string {
	t.Helper()
	args = append(args, "--insecure-registry", "--creds", server.User+":"+server.Token)
	out, err := exec.Command(services.Path(t, services.Flux), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("flux %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func testFlux(t *testing.T, server *gitea.Server, config Config) {
	outcome := must(push(t.Context(), config, commitA, render(`"on"`)))(t)
	dir := t.TempDir()
	said := flux(t, server, "pull", "artifact", config.URL+":prod", "--output", dir)
	for _, want := range []string{outcome.Revision, "main@sha1:" + commitA, "https://git.example.com/shop.git"} {
		if !strings.Contains(said, want) {
			t.Errorf("flux did not report %s:\n%s", want, said)
		}
	}
	pulled := map[string]string{}
	for _, path := range must(fs.Glob(os.DirFS(dir), "*/*"))(t) {
		pulled[path] = string(must(os.ReadFile(filepath.Join(dir, path)))(t))
	}
	if diff := cmp.Diff(render(`"on"`), pulled); diff != "" {
		t.Error(diff)
	}
}

func testOwnership(t *testing.T, server *gitea.Server, config Config) {
	must(push(t.Context(), config, commitA, render("one")))(t)
	other := config
	other.Name, other.Tags = "other", []string{"staging", "prod"}
	_, err := push(t.Context(), other, commitA, render("two"))
	wantFault(t, err, fault.OwnershipConflict, `:prod is the output of the plan "team-a/shop"`)
	_, err = read(t, other, "prod")
	wantFault(t, err, fault.OwnershipConflict, "team-a/shop")

	other.Tags = []string{"staging"}
	if shared := must(push(t.Context(), other, commitA, render("two")))(t); len(shared.Warnings) != 1 {
		t.Errorf("sharing a source commit's tag: %+v", shared)
	}
	wantFiles(t, other, "", render("two"))
	wantFiles(t, config, commitA, render("one"))

	flux(t, server, "push", "artifact", config.URL+":prod", "--path", t.TempDir(), "--source", "elsewhere", "--revision", "v1")
	_, err = push(t.Context(), config, commitB, render("three"))
	wantFault(t, err, fault.OwnershipConflict, ":prod is an artifact that renderplan did not publish")
	wantFiles(t, config, "latest", render("one"))
}

func testCredentials(t *testing.T, server *gitea.Server, config Config) {
	docker := config.Secret[dockerconfig.Key]
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	if err := os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), docker, 0o600); err != nil {
		t.Fatal(err)
	}
	config.Secret = nil
	_, err := push(t.Context(), config, commitA, render("one"))
	wantFault(t, err, fault.AuthenticationFailed, "wants credentials")
	config.UserCredentials = true
	must(push(t.Context(), config, commitA, render("one")))(t)

	for user, password := range map[string]string{server.User: "not-the-password", "reader": server.CreateUser(t, "reader")} {
		config.Secret = dockerSecret(server.Host, user, password)
		_, err = push(t.Context(), config, commitB, render("two"))
		wantFault(t, err, fault.AuthenticationFailed, "refused the credentials")
		if strings.Contains(err.Error(), password) {
			t.Errorf("the password is in %q", err)
		}
	}
}
