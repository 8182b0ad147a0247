package remotes

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

func TestMirrors(t *testing.T) {
	origin := forbidden(t)
	registry := strings.Replace(origin, "http", "oci", 1)
	hosts := newChartHosts(t)
	hosts.release(t, "web", "1.0.0")
	// A mirror's index often still names the archives at the origin.
	helm(t, "repo", "index", hosts.dir, "--url", origin+"/charts")
	server := gittest.NewServer(t)
	base := server.Repo(t, "cache/platform")
	base.Commit(t, "main", "Start", map[string]string{"base/kustomization.yaml": "configMapGenerator: [{name: from-git}]"})
	downloads := http.FileServer(http.Dir(write(t, "-- a b/file.yaml --\n"+configMap("from-file", "a: b")+"-- moved.yaml --\n"+configMap("redirected", "a: b"))))
	private := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "reader" || password != "for-the-mirror" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		downloads.ServeHTTP(w, r)
	}))
	redirecting := serve(t, http.RedirectHandler(origin+"/files/moved.yaml", http.StatusFound))

	p := newProject(t, fmt.Sprintf(`-- app/kustomization.yaml --
resources:
- %[1]s/git/platform.git//base?ref=main
- %[1]s/files/a%%20b/file.yaml
- %[3]s/old.yaml
helmCharts:
- {name: web, repo: '%[1]s/charts', version: 1.x, releaseName: http}
- {name: web, repo: '%[2]s/public', version: 1.0.0, releaseName: oci}
- {name: site, repo: '%[2]s/public', version: 1.0.0, releaseName: renamed}
- {name: web, repo: '%[1]s/classic/', version: 1.0.0, releaseName: http-from-oci}
- {name: web, repo: '%[2]s/modern', version: 1.0.0, releaseName: oci-from-http}
`, origin, registry, redirecting), fmt.Sprintf(`targets: [{path: app}]
checks: {schemas: Skip}
build:
  remotes:
  - {prefix: '%[1]s/git/platform', mirror: '%[3]s'}
  - {prefix: '%[1]s/files', mirror: '%[4]s', secretRef: {name: mirror}}
  - {prefix: '%[1]s/charts', mirror: '%[5]s'}
  - {prefix: '%[2]s/public', mirror: '%[6]s'}
  - {prefix: '%[2]s/public/site', mirror: '%[6]s/web'}
  - {prefix: '%[1]s/classic', mirror: '%[6]s'}
  - {prefix: '%[2]s/modern', mirror: '%[5]s'}
  - {prefix: '%[7]s'}`, origin, registry, base.URL, private, hosts.http, hosts.oci, redirecting))
	p.secrets = "---\n{apiVersion: v1, kind: Secret, metadata: {name: mirror}, stringData: {username: reader, password: for-the-mirror}}\n"
	p.publish(t)
	p.wantPublished(t, "from-git", "from-file", "redirected", "name: http-web", "name: oci-web", "name: renamed-web", "name: http-from-oci-web", "name: oci-from-http-web")
	// The record names what the source does, so it can be verified through any mirror.
	if message := p.Git(t, "log", "-1", "--format=%B", "rendered"); !strings.Contains(message, "chart "+registry+"/public name=site") || strings.Contains(message, hosts.oci) {
		t.Errorf("the commit says:\n%s", message)
	}
	p.run(t, "verify").want(t, 0)

	p.spec = strings.Replace(p.spec, hosts.oci+"/web", hosts.oci+"/absent", 1)
	p.run(t, "render").want(t, 2, "site 1.0.0 from "+registry+"/public at the mirror "+hosts.oci)
	p.spec = strings.Replace(p.spec, hosts.oci+"/absent", registry, 1)
	p.run(t, "render").want(t, 2, "spec.build.remotes[4].mirror", "has a mirror itself")
	p.spec = strings.Replace(p.spec, "mirror: '"+registry+"'", "mirror: 'http://a:hunter2@127.0.0.1/'", 1)
	if out := p.run(t, "render").want(t, 2, "spec.build.remotes[4].mirror", "credentials"); strings.Contains(out.stderr, "hunter2") {
		t.Error(out.stderr)
	}
}

// counting is a proxy that counts the requests for each path.
func counting(t *testing.T, behind string) (address string, take func() map[string]int) {
	t.Helper()
	u, err := url.Parse(behind)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: u.Host})
	var mu sync.Mutex
	counts := map[string]int{}
	address = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		counts[r.URL.Path]++
		mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	return strings.Replace(address, "http", u.Scheme, 1) + u.Path, func() map[string]int {
		mu.Lock()
		defer mu.Unlock()
		taken := counts
		counts = map[string]int{}
		return taken
	}
}
