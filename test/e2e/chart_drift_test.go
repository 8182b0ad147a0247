package e2e

import (
	"maps"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/services"
)

const chart = root + "/charts/renderplan"

// objects gives a stream's objects by kind and name, without the metadata that only Helm needs.
func (t team) objects(stream string) map[string]*unstructured.Unstructured {
	t.Helper()
	all, err := cluster.Decode([]byte(stream))
	t.must(err)
	objects := map[string]*unstructured.Unstructured{}
	for _, object := range all {
		labels := object.GetLabels()
		maps.DeleteFunc(labels, func(key, _ string) bool {
			return key == "helm.sh/chart" || strings.HasPrefix(key, "app.kubernetes.io/")
		})
		if len(labels) == 0 {
			labels = nil
		}
		object.SetLabels(labels)
		for _, key := range []string{"helm.sh/resource-policy", "argocd.argoproj.io/sync-options"} {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key)
		}
		objects[object.GetKind()+" "+object.GetName()] = object
	}
	return objects
}

func TestChartEqualsConfig(test *testing.T) {
	test.Parallel()
	t := team{T: test}
	for dir, values := range map[string]string{
		"default":    "image.repository=renderplan",
		"namespaced": "image.repository=renderplan,watchAllNamespaces=false,crds.install=false",
	} {
		want := t.objects(t.run(services.Path(t, services.Kustomize), "build", root+"/config/"+dir))
		delete(want, "Namespace "+cluster.SystemNamespace) // A release does not own its namespace.
		got := t.objects(t.run(services.Path(t, services.Helm), "template", "renderplan", chart, "--namespace", cluster.SystemNamespace, "--set", values))
		t.equal("the chart against config/"+dir+" (`make generate` copies the CRD)", want, got)
	}
}

func TestChartTakesTheDocumentedValues(test *testing.T) {
	test.Parallel()
	t := team{T: test}
	args := []string{"template", "renderplan", chart, "--set", "image.repository=renderplan"}
	for _, document := range t.documents("install") {
		if !strings.HasPrefix(document, "apiVersion:") {
			args = append(args, "--values", t.dir(map[string]string{"values.yaml": document})+"/values.yaml")
		}
	}
	out := t.run(services.Path(t, services.Helm), args...)
	for _, kind := range []string{"PersistentVolumeClaim", "Ingress", "HTTPRoute", "ServiceMonitor", "PrometheusRule", "NetworkPolicy"} {
		t.contains(out, "\nkind: "+kind+"\n")
	}
}

func TestChartRefusesBadValues(test *testing.T) {
	test.Parallel()
	t := team{T: test}
	helm := services.Path(t, services.Helm)
	t.run(helm, "lint", "--strict", chart, "--set", "image.repository=renderplan", "--values", "testdata/chart-values.yaml")
	for values, want := range map[string]string{
		"image.repository=":                         "set image.repository",
		"image.repository=renderplan:v1":            "/image/repository",
		"image.tag=1":                               "/image/tag",
		"allowedHost={git.example.com}":             "'allowedHost' not allowed",
		"allowedHosts={https://git.example.com}":    "/allowedHosts/0",
		"allowedHosts[0]=":                          "/allowedHosts/0",
		"resources.limits.memory=null":              "missing property 'memory'",
		"cache.maxSize=2GB":                         "/cache/maxSize",
		"cache.persistence.enabled=true,replicas=2": "ReadWriteMany",
		"webhook.ingress.enabled=true":              "needs webhook.ingress.host",
		"webhook.httpRoute.enabled=true":            "needs a Gateway",
		"metrics.prometheusRule.enabled=true":       "needs metrics.serviceMonitor.enabled",
		"networkPolicy.egress[0].too=x":             "'too' not allowed",
	} {
		out, err := exec.CommandContext(t.Context(), helm, "template", chart, "--set", "image.repository=renderplan", "--set", values).CombinedOutput()
		if err == nil {
			t.Errorf("the chart accepts %s", values)
			continue
		}
		t.contains(string(out), want)
	}
}
