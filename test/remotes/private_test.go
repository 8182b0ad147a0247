package remotes

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/gitea"
)

func TestPrivateRemotes(t *testing.T) {
	server := gitea.Start(t)
	t.Run("registry", func(t *testing.T) { privateRegistry(t, server) })
	t.Run("SSH", func(t *testing.T) { baseOverSSH(t, server) })
}

func privateRegistry(t *testing.T, server *gitea.Server) {
	dir := t.TempDir()
	repository := strings.TrimSuffix(server.ArtifactURL("web"), "/web")
	helm(t, "package", filepath.Join(write(t, chart("web", "web")), "web"), "--destination", dir)
	helm(t, "push", filepath.Join(dir, "web-0.1.0.tgz"), repository, "--plain-http", "--username", server.User, "--password", server.Password)

	p := newProject(t, "-- app/kustomization.yaml --\nhelmCharts: [{name: web, repo: '"+repository+"', version: 0.1.x}]\n",
		fmt.Sprintf("targets: [{path: app}]\nbuild: {remotes: [{prefix: %q, secretRef: {name: registry}}]}", repository))
	p.secrets = fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: registry}, stringData: {.dockerconfigjson: %q}}\n", server.RegistrySecret()[".dockerconfigjson"])
	p.run(t, "render").want(t, 0, "name: release-name-web")

	// The cache is warm, and gives nothing to a plan without the login.
	p.spec = permitting(repository)
	p.run(t, "render").want(t, 2, "secretRef")
}

func baseOverSSH(t *testing.T, server *gitea.Server) {
	repo := server.CreateRepo(t, "platform")
	repo.Commit(t, "main", "Start", map[string]string{"base/kustomization.yaml": "configMapGenerator: [{name: over-ssh}]"})
	p := newProject(t, "-- app/kustomization.yaml --\nresources: ['"+repo.SSHURL+"//base?ref=main']\n",
		fmt.Sprintf("targets: [{path: app}]\nbuild: {remotes: [{prefix: 'ssh://%s/%s', secretRef: {name: key}}]}", server.SSHAddress, repo.Owner))
	p.secrets = fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {identity: %q, known_hosts: %q}}\n", server.Identity, server.KnownHosts)
	p.run(t, "render").want(t, 0, "name: over-ssh")
}
