package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/services"
)

// The cluster has none of the RBAC of config/, so each controller has only the rights that the chart gives it.
func TestChart(t *testing.T) {
	t.Parallel()
	c := cluster.NewEmpty(t)
	admin := team{T: t, cluster: c}
	admin.must(c.Apply(t.Context(), []byte(admin.read("config/default/namespace.yaml"))))
	admin.helm(cluster.SystemNamespace, "install", "renderplan", chart, "--set", "image.repository=renderplan")
	cluster.Eventually(t, func() error { return c.Client.List(t.Context(), &v1alpha1.RenderPlanList{}) })

	t.Run("the role is no wider than needed", func(t *testing.T) { narrowRole(newTeam(t, c)) })
	t.Run("the Deployment's arguments work", func(t *testing.T) { deployedArguments(newTeam(t, c)) })
	t.Run("an upgrade to every option", func(t *testing.T) { everyOption(newTeam(t, c)) })
	t.Run("a plan's life under those options", func(t *testing.T) { lifeUnderChart(newTeam(t, c)) })
	t.Run("the alerts fire", func(t *testing.T) { alertsFire(newTeam(t, c)) })
	t.Run("the HTTPRoute", func(t *testing.T) { httpRoute(newTeam(t, c)) })
	t.Run("the Prometheus Operator's objects", func(t *testing.T) { monitoringObjects(newTeam(t, c)) })
	t.Run("a shard", func(t *testing.T) { shardRelease(newTeam(t, c)) })
	t.Run("single namespace", func(test *testing.T) {
		t := newTeam(test, c)
		t.helm(t.namespace, "install", "renderplan", chart, "--set", "image.repository=renderplan,watchAllNamespaces=false,crds.install=false")
		onlyOwnNamespace(t)
	})
	t.Run("an uninstall keeps the CRD", func(t *testing.T) { uninstall(newTeam(t, c)) })
	t.Run("a release takes over from kustomize", func(t *testing.T) { takeOver(newTeam(t, c)) })
}

func (t team) helm(namespace string, args ...string) string {
	t.Helper()
	return t.run(services.Path(t, services.Helm), append(args, "--namespace", namespace, "--kubeconfig", t.cluster.AdminKubeconfig(t))...)
}

func (t team) upgrade(args ...string) {
	t.Helper()
	t.helm(cluster.SystemNamespace, append([]string{"upgrade", "renderplan", chart, "--reuse-values"}, args...)...)
}

func (t team) installed(name string, object client.Object) {
	t.Helper()
	t.must(t.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: cluster.SystemNamespace, Name: name}, object))
}

// equalYAML compares a value as it is written in a manifest.
func (t team) equalYAML(what, want string, got any) {
	t.Helper()
	text, err := yaml.Marshal(got)
	t.must(err)
	var wantValue, gotValue any
	t.must(yaml.Unmarshal([]byte(want), &wantValue))
	t.must(yaml.Unmarshal(text, &gotValue))
	t.equal(what, wantValue, gotValue)
}

func (t team) applyFile(path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	t.must(err)
	t.must(t.cluster.Apply(t.Context(), text))
}

// installedKind waits until the API server serves a custom kind, and returns an empty object of it.
func (t team) installedKind(apiVersion, kind string) *unstructured.Unstructured {
	t.Helper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	cluster.Eventually(t, func() error { return t.cluster.Client.List(t.Context(), list) })
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
}

func everyOption(t team) {
	t.upgrade("--values", "testdata/chart-values.yaml")
	var deployment appsv1.Deployment
	t.installed("renderplan-controller", &deployment)
	pod := corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = cluster.SystemNamespace, "restricted"
	t.must(t.cluster.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))

	manager := pod.Spec.Containers[0]
	t.equal("the image", "renderplan:1.10@sha256:"+strings.Repeat("0", 64), manager.Image)
	t.equalYAML("the limits", `{cpu: "2", memory: 6Gi}`, manager.Resources.Limits)
	t.contains(strings.Join(manager.Args, " "), "--max-worker-memory=1Gi --webhook-bind-address=:9292 --cache-size=4Gi --allowed-hosts=*.example.com,127.0.0.1 --concurrent=3")
	t.equalYAML("the rollout", "{maxSurge: 0, maxUnavailable: 1}", deployment.Spec.Strategy.RollingUpdate)
	t.equalYAML("what is passed through", `[Always, [{name: pull}], "a: b # c", "no", system, [{operator: Exists}], true, system-cluster-critical, /ca, /ca, ca]`, []any{
		manager.ImagePullPolicy, pod.Spec.ImagePullSecrets, pod.Annotations["note"], pod.Labels["team"], pod.Spec.NodeSelector["pool"], pod.Spec.Tolerations,
		pod.Spec.Affinity != nil, pod.Spec.PriorityClassName, manager.Env[0].Value, manager.VolumeMounts[1].MountPath, pod.Spec.Volumes[1].Name,
	})

	var claim corev1.PersistentVolumeClaim
	t.installed(pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, &claim)
	t.equalYAML("the claim", "{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}, volumeMode: Filesystem}", claim.Spec)

	var ingress networkingv1.Ingress
	t.installed("renderplan-webhook", &ingress)
	t.equalYAML("the Ingress", `
ingressClassName: nginx
tls: [{hosts: ["*.example.com"], secretName: tls}]
rules:
- host: "*.example.com"
  http: {paths: [{path: /hook, pathType: Prefix, backend: {service: {name: renderplan-webhook, port: {name: http}}}}]}`, ingress.Spec)

	var policy networkingv1.NetworkPolicy
	t.installed("renderplan-controller", &policy)
	t.equalYAML("the NetworkPolicy", `
podSelector: {matchLabels: {app.kubernetes.io/name: renderplan, app.kubernetes.io/instance: renderplan}}
policyTypes: [Ingress, Egress]
ingress:
- {ports: [{port: metrics, protocol: TCP}], from: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}
- {ports: [{port: webhook, protocol: TCP}]}
egress:
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
- ports: [{port: 443, protocol: TCP}]`, policy.Spec)

	// Without rules for egress, the policy must not cut the controller off.
	t.upgrade("--set-json", "networkPolicy.egress=[]", "--set", "cache.persistence.existingClaim=ours")
	var relaxed networkingv1.NetworkPolicy
	t.installed("renderplan-controller", &relaxed)
	t.equalYAML("the policy's types", "[Ingress]", relaxed.Spec.PolicyTypes)
	t.equal("the claim", "ours", t.deployment(cluster.SystemNamespace, "renderplan-controller").Volumes[0].PersistentVolumeClaim.ClaimName)
}

// lifeUnderChart has the controller read a Secret, write a status and events, and set and remove a finalizer.
func lifeUnderChart(t team) {
	_, repo := t.shopRepo()
	controller := t.startAsDeployed(cluster.SystemNamespace)
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
		rp.Spec.DeletionPolicy = "Delete"
		rp.Spec.Source.SecretRef = t.secret("git", map[string][]byte{"username": []byte("bot"), "password": []byte("token")})
	})
	t.wait(rp, cluster.Ready)
	commit := repo.Commit(t, "main", "Promote", t.promote("1.5.0"))
	t.request(rp)
	t.wait(rp, cluster.Rendered(commit))
	t.contains(repo.Files(t, "rendered")[prodCart], "cart:1.5.0")

	t.must(t.cluster.Client.Delete(t.Context(), rp))
	t.events("Published", "Published", "Removed")
	t.equal("the published file", "", repo.Files(t, "rendered")[prodCart])
	cluster.Eventually(t, func() error {
		if err := t.cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(rp), rp); err == nil {
			return fmt.Errorf("the plan still has the finalizers %v", rp.Finalizers)
		}
		return nil
	})

	// The same server, by a name that allowedHosts lacks.
	refused := t.plan(strings.Replace(repo.URL, "127.0.0.1", "localhost", 1), func(rp *v1alpha1.RenderPlan) { rp.Name = "refused" })
	t.wait(refused, observed)
	t.contains(readyMessage(refused), "allowed")
	t.must(controller.Stop())
	if strings.Contains(controller.Log(), "forbidden") {
		t.Error("the controller lacks a right")
	}
}

func httpRoute(t team) {
	t.applyFile(services.HTTPRouteCRD(t))
	route := t.installedKind("gateway.networking.k8s.io/v1", "HTTPRoute")
	t.upgrade("--set-json", `webhook.httpRoute={"enabled": true, "parentRefs": [{"name": "public"}], "hostnames": ["hooks.example.com"], "path": "/hook"}`)
	t.installed("renderplan-webhook", route)
	t.equalYAML("the HTTPRoute", `
parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: public}]
hostnames: [hooks.example.com]
rules:
- matches: [{path: {type: PathPrefix, value: /hook}}]
  backendRefs: [{group: "", kind: Service, name: renderplan-webhook, port: 80, weight: 1}]`, route.Object["spec"])
}

func monitoringObjects(t team) {
	corpus, _ := services.Corpus(t)
	for _, kind := range []string{"servicemonitor", "prometheusrule"} {
		t.applyFile(filepath.Join(corpus, "kube-prometheus/manifests/setup/0"+kind+"CustomResourceDefinition.yaml"))
	}
	monitor, rule := t.installedKind("monitoring.coreos.com/v1", "ServiceMonitor"), t.installedKind("monitoring.coreos.com/v1", "PrometheusRule")
	t.upgrade("--set-json", `metrics={"serviceMonitor": {"enabled": true, "labels": {"release": "a"}}, "prometheusRule": {"enabled": true, "labels": {"release": "b"}}}`)
	t.installed("renderplan-metrics", monitor)
	t.installed("renderplan-alerts", rule)
	t.equal("the labels", "a b", monitor.GetLabels()["release"]+" "+rule.GetLabels()["release"])

	selector, _, err := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	t.must(err)
	var selected corev1.ServiceList
	t.must(t.cluster.Client.List(t.Context(), &selected, client.MatchingLabels(selector)))
	if len(selected.Items) != 1 {
		t.Fatalf("the ServiceMonitor selects %d Services", len(selected.Items))
	}
	t.equalYAML("its ports", "[{name: metrics, port: 8080, protocol: TCP, targetPort: metrics}]", selected.Items[0].Spec.Ports)
}

func shardRelease(t team) {
	const selector = "--watch-label-selector=" + shardLabel + "=shard1"
	t.helm(cluster.SystemNamespace, "install", "shard1", chart, "--set", "image.repository=renderplan,crds.install=false,extraArgs={"+selector+"}")
	t.contains(strings.Join(t.deployment(cluster.SystemNamespace, "shard1-renderplan-controller").Containers[0].Args, " "), selector)
}

func uninstall(t team) {
	t.helm(cluster.SystemNamespace, "uninstall", "renderplan")
	crd := t.installedKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	t.must(t.cluster.Client.Get(t.Context(), client.ObjectKey{Name: "renderplans.renderplan.dev"}, crd))
	t.equal("being deleted", false, crd.GetDeletionTimestamp() != nil)
}

func takeOver(t team) {
	t.applyKustomization(root + "/config/default")
	t.helm(cluster.SystemNamespace, "install", "renderplan", chart, "--set", "image.repository=ours", "--take-ownership", "--force-conflicts")
	t.equal("the image", "ours:dev", t.deployment(cluster.SystemNamespace, "renderplan-controller").Containers[0].Image)
}
