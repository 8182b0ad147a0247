package argocd

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/ports"
	"renderplan.dev/renderplan/test/services"
)

// definition is a CRD that takes any fields. The controller reads them into its own types.
const definition = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

const settings = `
---
{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, namespace: argocd}, stringData: {server.secretkey: test}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: argocd}, spec: {}}
`

// startSetController runs the ApplicationSet controller on an API server that has the given cluster Secrets.
// It only creates Applications, and never contacts the clusters.
func startSetController(t testing.TB, repos *repoServer, secrets string) *cluster.Cluster {
	t.Helper()
	c := cluster.NewEmpty(t)
	var definitions string
	for _, kind := range []string{"Application", "ApplicationSet", "AppProject"} {
		definitions += fmt.Sprintf(definition, kind, strings.ToLower(kind))
	}
	must(t, c.Apply(t.Context(), []byte(definitions+settings+"---\n"+secrets)))

	webhook := ports.One(t).String()
	serve(t, webhook, []string{"ARGOCD_BINARY_NAME=argocd-applicationset-controller", "KUBECONFIG=" + c.AdminKubeconfig(t)}, services.Path(t, services.ArgoCD),
		"--namespace=argocd", "--metrics-addr=0", "--probe-addr=0", "--webhook-addr="+webhook, "--enable-scm-providers=false",
		"--argocd-repo-server="+repos.address, "--repo-server-plaintext", "--loglevel=warn")
	return c
}

// generated waits until the controller has handled the set's current spec, and returns its Applications by name.
func generated(t testing.TB, c *cluster.Cluster, set string, done func(apps map[string]*unstructured.Unstructured) error) map[string]*unstructured.Unstructured {
	t.Helper()
	var apps map[string]*unstructured.Unstructured
	cluster.Eventually(t, func() error {
		list := &unstructured.UnstructuredList{Object: object{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSetList"}}
		must(t, c.Client.List(t.Context(), list))
		var conditions []any
		for _, item := range list.Items {
			if item.GetName() == set {
				conditions, _, _ = unstructured.NestedSlice(item.Object, "status", "conditions")
			}
		}
		if !strings.Contains(fmt.Sprint(conditions), "ApplicationSetUpToDate") {
			return fmt.Errorf("%s has the conditions %v", set, conditions)
		}
		list.SetKind("ApplicationList")
		must(t, c.Client.List(t.Context(), list))
		apps = map[string]*unstructured.Unstructured{}
		for _, app := range list.Items {
			if app.GetOwnerReferences()[0].Name == set {
				apps[app.GetName()] = &app
			}
		}
		if done == nil {
			return nil
		}
		return done(apps)
	})
	return apps
}
