package argocd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"renderplan.dev/renderplan/test/ports"
	"renderplan.dev/renderplan/test/services"
)

type object = map[string]any

// A repoServer is the part of Argo CD that turns a source into objects.
type repoServer struct {
	address string
	client  *http.Client
}

func startRepoServer(t testing.TB) *repoServer {
	t.Helper()
	argocd, redis := services.Path(t, services.ArgoCD), services.Path(t, services.Redis)
	git, err := exec.LookPath("git")
	must(t, err)
	path := []string{filepath.Dir(services.Path(t, services.Helm)), filepath.Dir(services.Path(t, services.Kustomize)), filepath.Dir(git)}
	// The path of a Unix socket must be shorter than that of a test's directory.
	dir, err := os.MkdirTemp("", "argocd")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })

	cache, server, metrics := ports.One(t).String(), ports.One(t).String(), ports.One(t).String()
	serve(t, cache, nil, redis, "--bind", loopback, "--port", port(t, cache), "--save", "")
	serve(t, server, []string{
		"ARGOCD_BINARY_NAME=argocd-repo-server", "ARGOCD_GPG_ENABLED=false", "ARGOCD_EXEC_TIMEOUT=5m",
		"PATH=" + strings.Join(path, string(filepath.ListSeparator)),
		"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "askpass"), "ARGOCD_PLUGINSOCKFILEPATH=" + t.TempDir(),
		"ARGOCD_TLS_DATA_PATH=" + dir, "ARGOCD_SSH_DATA_PATH=" + dir, "ARGOCD_GNUPGHOME=" + dir,
	}, argocd, "--address", loopback, "--port", port(t, server), "--metrics-address", loopback, "--metrics-port", port(t, metrics),
		"--disable-tls", "--redis", cache, "--loglevel", "warn")

	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &repoServer{address: server, client: &http.Client{Transport: &http.Transport{Protocols: &protocols}}}
}

// objects returns what Argo CD would sync for an Application to a cluster of the given version, without tracking labels.
func (s *repoServer) objects(t testing.TB, app *unstructured.Unstructured, kubeVersion string) ([]*unstructured.Unstructured, error) {
	t.Helper()
	spec := app.Object["spec"].(object)
	sources, multiple := spec["sources"].([]any)
	if !multiple {
		sources = []any{spec["source"]}
	}
	refs := object{}
	for _, source := range sources {
		if source := source.(object); source["ref"] != nil {
			refs["$"+source["ref"].(string)] = object{"repo": object{"repo": source["repoURL"]}, "targetRevision": source["targetRevision"]}
		}
	}
	name := app.GetName()
	if namespace := cmp.Or(app.GetNamespace(), "argocd"); namespace != "argocd" {
		name = namespace + "_" + name
	}
	var all []*unstructured.Unstructured
	for _, source := range sources {
		source := source.(object)
		manifests, err := s.generate(t, encode("request", object{
			"repo": object{"repo": source["repoURL"], "insecureOCIForceHttp": true}, "revision": source["targetRevision"], "source": source,
			"appName": name, "projectName": spec["project"], "namespace": spec["destination"].(object)["namespace"],
			"kubeVersion": kubeVersion, "hasMultipleSources": multiple, "refSources": refs, "projectSourceRepos": []any{"*"},
			"noCache": true, "noRevisionCache": true, "helmOptions": object{"valuesFileSchemes": []any{"http"}},
		}))
		if err != nil {
			return nil, err
		}
		for _, text := range manifests {
			o := &unstructured.Unstructured{}
			must(t, json.Unmarshal(text, &o.Object))
			all = append(all, o)
		}
	}
	return all, nil
}

// generate makes the gRPC call, and returns the JSON of each object.
func (s *repoServer) generate(t testing.TB, message []byte) ([][]byte, error) {
	t.Helper()
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+"/repository.RepoServerService/GenerateManifest", bytes.NewReader(frame))
	must(t, err)
	request.Header.Set("Content-Type", "application/grpc")
	response, err := s.client.Do(request)
	must(t, err)
	body, err := io.ReadAll(response.Body)
	must(t, errors.Join(err, response.Body.Close()))
	if response.Trailer.Get("Grpc-Status") != "0" {
		reason, _ := url.PathUnescape(response.Header.Get("Grpc-Message") + response.Trailer.Get("Grpc-Message"))
		return nil, fmt.Errorf("repo-server: %s", reason)
	}
	var manifests [][]byte
	for rest := body[5:]; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		must(t, protowire.ParseError(size))
		if number == 1 {
			text, _ := protowire.ConsumeBytes(rest[1:])
			manifests = append(manifests, text)
		}
		rest = rest[size:]
	}
	return manifests, nil
}

// numbers has the fields of Argo CD's messages. A message goes by the name of the field that holds it.
var numbers = map[string]map[string]protowire.Number{
	"request": {
		"repo": 1, "revision": 2, "noCache": 3, "appName": 5, "namespace": 8, "source": 10, "kubeVersion": 14, "noRevisionCache": 18,
		"helmOptions": 21, "hasMultipleSources": 22, "refSources": 23, "projectSourceRepos": 24, "projectName": 25,
	},
	"repo":        {"repo": 1, "insecureOCIForceHttp": 26},
	"helmOptions": {"valuesFileSchemes": 1},
	"entry":       {"key": 1, "value": 2},
	"value":       {"repo": 1, "targetRevision": 2},
	"source":      {"repoURL": 1, "path": 2, "targetRevision": 4, "helm": 7, "kustomize": 8, "directory": 10, "chart": 12, "ref": 13, "name": 14},
	"helm": {
		"valueFiles": 1, "parameters": 2, "releaseName": 3, "values": 4, "fileParameters": 5, "version": 6, "passCredentials": 7, "ignoreMissingValueFiles": 8,
		"skipCrds": 9, "valuesObject": 10, "namespace": 11, "kubeVersion": 12, "apiVersions": 13, "skipTests": 14, "skipSchemaValidation": 15,
	},
	"parameters":     {"name": 1, "value": 2, "forceString": 3},
	"fileParameters": {"name": 1, "path": 2},
	"valuesObject":   {"raw": 1},
	"kustomize": {
		"namePrefix": 1, "nameSuffix": 2, "images": 3, "commonLabels": 4, "commonAnnotations": 6, "forceCommonLabels": 7, "forceCommonAnnotations": 8,
		"namespace": 9, "commonAnnotationsEnvsubst": 10, "replicas": 11, "patches": 12, "components": 13, "labelWithoutSelector": 14,
		"kubeVersion": 15, "apiVersions": 16, "ignoreMissingComponents": 17, "labelIncludeTemplates": 18,
	},
	"replicas":  {"name": 1, "count": 2},
	"count":     {"type": 1, "text": 3},
	"patches":   {"path": 1, "patch": 2, "target": 3, "options": 4},
	"target":    {"id": 1, "annotationSelector": 2, "labelSelector": 3},
	"id":        {"gvk": 1, "name": 2, "namespace": 3},
	"gvk":       {"group": 1, "version": 2, "kind": 3},
	"directory": {"recurse": 1, "jsonnet": 2, "exclude": 3, "include": 4},
	"jsonnet":   {"extVars": 1, "tlas": 2, "libs": 3},
	"extVars":   {"name": 1, "value": 2, "code": 3},
	"tlas":      {"name": 1, "value": 2, "code": 3},
}

// encode writes decoded JSON as the named message.
func encode(message string, fields object) []byte {
	var out []byte
	for name, value := range fields {
		number, known := numbers[message][name]
		if !known {
			panic(fmt.Sprintf("%s.%s is missing from the table of fields", message, name))
		}
		out = appendField(out, number, name, reshape(name, value))
	}
	return out
}

// reshape converts the values whose JSON has another form than their message.
func reshape(name string, value any) any {
	fields, _ := value.(object)
	switch name {
	case "valuesObject":
		raw, _ := json.Marshal(value)
		return object{"raw": string(raw)}
	case "count":
		return object{"type": true, "text": fmt.Sprint(value)}
	case "target":
		gvk := object{"group": fields["group"], "version": fields["version"], "kind": fields["kind"]}
		return object{
			"id":                 object{"gvk": gvk, "name": fields["name"], "namespace": fields["namespace"]},
			"annotationSelector": fields["annotationSelector"], "labelSelector": fields["labelSelector"],
		}
	case "refSources", "commonLabels", "commonAnnotations", "options":
		var entries []any
		for key, value := range fields {
			entries = append(entries, string(encode("entry", object{"key": key, "value": value})))
		}
		return entries
	default:
		return value
	}
}

func appendField(out []byte, number protowire.Number, name string, value any) []byte {
	switch value := value.(type) {
	case nil:
		return out
	case bool:
		return protowire.AppendVarint(protowire.AppendTag(out, number, protowire.VarintType), protowire.EncodeBool(value))
	case object:
		return appendField(out, number, name, string(encode(name, value)))
	case []any:
		for _, item := range value {
			out = appendField(out, number, name, item)
		}
		return out
	default:
		return protowire.AppendString(protowire.AppendTag(out, number, protowire.BytesType), value.(string))
	}
}
