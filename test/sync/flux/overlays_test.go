package flux

import (
	"encoding/base64"
	"io"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/registry"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	overlays = "  targets: [{path: overlays/*, into: $1}]\n"
	toBranch = "  output: {git: {branch: rendered}}\n"

	renderedBranch = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: rendered, namespace: NAMESPACE}
spec: {url: REPO, ref: {branch: rendered}, interval: 1h}
`
)

// prod is a Kustomization that syncs the rendered directory prod.
func prod(sourceKind, more string) string {
	return `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: prod, namespace: NAMESPACE}
spec: {path: ./prod, prune: true, interval: 1h, sourceRef: {kind: ` + sourceKind + `, name: rendered}` + more + "}"
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + data + "\n"
}

func syncsABranch(s *site) { syncsAndPrunes(s, overlays+toBranch, "GitRepository", renderedBranch) }

func syncsAnArtifact(s *site) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	s.Cleanup(server.Close)
	url := strings.Replace(server.URL, "http://", "oci://", 1) + "/fleet"
	syncsAndPrunes(s, overlays+"  output: {oci: {url: '"+url+"', tags: [latest], insecure: true}}\n", "OCIRepository", `
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: rendered, namespace: NAMESPACE}
spec: {url: '`+url+`', ref: {tag: latest}, insecure: true, interval: 1h}`)
}

func syncsAndPrunes(s *site, spec, sourceKind, source string) {
	sync := func() {
		s.Helper()
		s.reconcile(sourceKind, "rendered")
		s.reconcile("Kustomization", "prod")
	}
	const overlay = "overlays/prod/kustomization.yaml"
	s.commit(files{
		"base/kustomization.yaml":             "resources: [a.yaml]\n",
		"base/a.yaml":                         configMap("a", "enabled: on\n  8080: web\n  text: >\n    one\n      two\n    three"),
		"overlays/staging/kustomization.yaml": "namespace: staging\nresources: [../../base]\n",
		overlay:                               "namespace: NAMESPACE\nresources: [../../base, b.yaml]\n",
		"overlays/prod/b.yaml":                configMap("b", "k: v"),
	})
	s.publish(spec)
	s.apply(source + "\n---" + prod(sourceKind, ""))
	sync()
	s.expect("map[8080:web enabled:on text:one\n  two\nthree\n]", "ConfigMap", "a", "data")
	s.expect("v", "ConfigMap", "b", "data", "k")

	s.commit(files{overlay: "namespace: NAMESPACE\nresources: [../../base]\n"})
	s.publish(spec)
	sync()
	s.expectGone("ConfigMap", "b")
	s.expect("on", "ConfigMap", "a", "data", "enabled")

	s.commit(files{overlay: "namespace: NAMESPACE\nresources: []\n"})
	s.approve(spec)
	sync()
	s.expectGone("ConfigMap", "a")
}

func decrypts(s *site) {
	encrypt := s.sops()
	s.commit(files{
		"overlays/prod/kustomization.yaml": `namespace: NAMESPACE
resources: [secret.yaml, user.yaml]
secretGenerator:
- {name: generated, files: [token.txt]}
`,
		"overlays/prod/secret.yaml": encrypt("apiVersion: v1\nkind: Secret\nmetadata:\n  name: whole\n# Rotated yearly.\nstringData:\n  password: tiger\n",
			"--input-type", "yaml", "--output-type", "yaml", "--encrypted-regex", "^(data|stringData)$"),
		"overlays/prod/token.txt": encrypt("lion", "--input-type", "binary", "--output-type", "binary"),
		"overlays/prod/user.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: user\nimagePullSecrets:\n- name: generated\n",
	})
	s.publish(overlays + toBranch)
	s.apply(renderedBranch + "---" + prod("GitRepository", ", decryption: {provider: sops, secretRef: {name: sops}}"))
	s.reconcile("Kustomization", "prod")
	s.expect(encoded("tiger"), "Secret", "whole", "data", "password")

	user, err := s.get("ServiceAccount", "user")
	must(s, err)
	secrets, _, _ := unstructured.NestedSlice(user.Object, "imagePullSecrets")
	generated, _ := secrets[0].(map[string]any)["name"].(string)
	s.expect(encoded("lion"), "Secret", generated, "data", "token.txt")
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
