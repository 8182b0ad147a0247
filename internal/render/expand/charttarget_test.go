package expand_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/expand"
)

func chartTarget(t *testing.T, files *expand.FS, dir string, spec v1alpha1.HelmTarget) string {
	t.Helper()
	objects, err := files.ChartTarget(vfs.Source+"/"+dir, spec)
	if err != nil {
		t.Fatal(err)
	}
	var docs []string
	for _, object := range objects {
		text, err := yamltext.Emit(object.Root, yamltext.EmitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, string(text))
	}
	return strings.Join(docs, "---\n")
}

func TestChartTarget(t *testing.T) {
	files := newWorld(valuesFiles).withChart(t, "charts/web").fs()
	got := chartTarget(t, files, "charts/web", v1alpha1.HelmTarget{
		ReleaseName: "shop", Namespace: "ns", IncludeCRDs: true,
		ValuesFiles: []string{"../../prod.yaml", "/extra.yaml"}, Values: &apiextensionsv1.JSON{Raw: []byte(`{"replicas":5}`)},
	})
	wantContains(t, got, "  # Scaled by hand.\n  replicas: 5", "name: shop-web", "name: shop-db", "namespace: ns", "things.example.com", `\"file\":true`)
	if files.Second() != nil {
		t.Error("a stable chart has a second rendering")
	}
}

// Published files are in the order that kustomize gave them.
func TestChartTargetHasKustomizesOrder(t *testing.T) {
	var template strings.Builder
	for i, kind := range strings.Fields(`Zebra ValidatingWebhookConfiguration MutatingWebhookConfiguration Job PodDisruptionBudget CronJob StatefulSet
		Deployment PersistentVolumeClaim PersistentVolume PriorityClass LimitRange Service Endpoints Secret ConfigMap ClusterRoleBinding RoleBinding
		ClusterRole Role PodSecurityPolicy ServiceAccount CustomResourceDefinition StorageClass ResourceQuota Namespace Ant`) {
		for j, version := range []string{"v1", "b.example.com/v1", "a.example.com/v2"} {
			for k, names := range []string{"name: b", "name: a-b, namespace: x", "name: a, namespace: x-y", "name: c, namespace: x"} {
				if (i+j+k)%2 == 0 || kind == "Namespace" {
					fmt.Fprintf(&template, "---\n{apiVersion: %s, kind: %s, metadata: {%s}}\n", version, kind, names)
				}
			}
		}
	}
	w := newWorld("-- kustomization.yaml --\nhelmCharts: [{name: c}]\n-- charts/c/values.yaml --\n" +
		"-- charts/c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n-- charts/c/templates/all.yaml --\n" + template.String())
	wantSame(t, w.oracle(t, "."), chartTarget(t, w.fs(), "charts/c", v1alpha1.HelmTarget{}))
}

func TestChartTargetSecondRendering(t *testing.T) {
	files := newWorld("-- c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n-- c/templates/c.yaml --\n" +
		configMap("c") + "data:\n  password: p{{ randAlphaNum 20 }}\n").fs()
	first := chartTarget(t, files, "c", v1alpha1.HelmTarget{})
	if files.Second() == nil || chartTarget(t, files.Second(), "c", v1alpha1.HelmTarget{}) == first {
		t.Errorf("want a second rendering that differs from:\n%s", first)
	}
}
