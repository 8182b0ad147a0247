package flux

import (
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/services"
)

// Neither change touches an object of the entry directory, or one that kustomize alone builds.
func TestChangesToAComponentAreReviewed(t *testing.T) {
	t.Parallel()
	app := func(name string) string {
		return kustomization(name, "apps/"+name, "components: [../../backup]", "targetNamespace: shop", "postBuild: {substitute: {APP: "+name+"}}")
	}
	p := newProject(t).commit(t, files{
		"cluster/apps.yaml": app("cart") + app("till"), "apps/cart/a.yaml": widget("cart", "a: b"), "apps/till/a.yaml": widget("till", "a: b"),
		"backup/kustomization.yaml": component + "resources: [pvc.yaml]\n",
		"backup/pvc.yaml":           "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: ${APP}\nspec:\n  storageClassName: ${CLASS:=fast}\n",
	})
	p.publish(t)
	p.edit(t, "backup/pvc.yaml", "fast", "slow")
	p.run(t, "diff").want(t, 1, "shop_persistentvolumeclaim_cart.yaml", "shop_persistentvolumeclaim_till.yaml", "-  storageClassName: fast\n+  storageClassName: slow\n")
	p.publish(t)

	p.edit(t, "cluster/apps.yaml", app("cart"), strings.Replace(app("cart"), "../../backup", "", 1))
	p.run(t, "diff").want(t, 1, "-kind: PersistentVolumeClaim\n")
	p.run(t, "publish").want(t, 2, "PersistentVolumeClaim shop/cart", "--approve")
	wantParts(t, p.directory(t, "cart"), "kind: PersistentVolumeClaim")
}

func TestChangesToHomeOpsAreReviewed(t *testing.T) {
	t.Parallel()
	corpus, _ := services.Corpus(t)
	p := newProject(t).commit(t, readTree(t, filepath.Join(corpus, "home-ops")))
	p.entry, p.flux = "kubernetes/flux/cluster", "skip: [{kind: HelmRelease}]"
	p.publish(t)
	p.edit(t, "kubernetes/components/kopiur/backup/pvc.yaml", "ceph-block", "slow")
	diff := p.run(t, "diff").want(t, 1).stdout
	changed := strings.Count(diff, "+  storageClassName: slow\n")
	if r := p.publish(t); changed < 15 || r.Built > 0 {
		t.Errorf("the diff shows %d claims, and publishing it built %d directories again", changed, r.Built)
	}
	t.Logf("%d claims changed", changed)
	p.edit(t, "kubernetes/apps/default/radarr/ks.yaml", "    - ../../../../components/kopiur/backup\n", "")
	p.run(t, "diff").want(t, 1, "-kind: PersistentVolumeClaim\n")
	p.run(t, "publish").want(t, 2, "PersistentVolumeClaim default/radarr", "--approve")
}

func TestAMajorChartUpgradeIsReviewed(t *testing.T) {
	t.Parallel()
	url, helm := newRegistry(t)+"/charts", services.Path(t, services.Helm)
	for version, kind := range map[string]string{"1.0.0": "Deployment", "2.0.0": "StatefulSet"} {
		dir := writeTree(t, files{
			"Chart.yaml":         "{apiVersion: v2, name: web, version: " + version + "}",
			"templates/web.yaml": "apiVersion: apps/v1\nkind: " + kind + "\nmetadata:\n  name: web\n  annotations: {{ toJson .Values.notes }}\nspec:\n  replicas: {{ add .Values.replicas 1 }}\n",
		})
		run(t, helm, "package", dir, "--destination", dir).want(t, 0)
		run(t, helm, "push", filepath.Join(dir, "web-"+version+".tgz"), url, "--plain-http").want(t, 0)
	}
	p := newProject(t).commit(t, files{
		"cluster/all.yaml": kustomization("app", "app", "postBuild: {substitute: {APP: web}, substituteFrom: ["+fromSecret+"]}"),
		"app/all.yaml": source("OCIRepository", "web", "url: "+url+"/web", "ref: {tag: 1.0.0}") + document("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web",
			"chartRef: {kind: OCIRepository, name: web}\nvalues:\n  replicas: ${REPLICAS}\n  notes: {host: '${APP}.${DOMAIN}', literal: '$${HOME} $$', unknown: '${TOKEN}'}"),
	})
	p.flux, p.spec = repoint+", variables: {DOMAIN: example.com, REPLICAS: '2', HOME: unused}", permit(url)
	p.publish(t)
	// The stand-ins reach the preview, and not the directory that is synced.
	wantParts(t, p.published(t, "helmreleases/flux-system/web"), "web.example.com", `"${HOME} $"`, "${TOKEN}", "replicas: 3\n")
	wantParts(t, p.directory(t, "app"), "replicas: ${REPLICAS}\n", "'web.${DOMAIN}'", "'$${HOME} $'")

	p.edit(t, "app/all.yaml", "1.0.0", "2.0.0")
	p.run(t, "diff").want(t, 1, "+  ref: {tag: 2.0.0}\n", "-kind: Deployment\n", "+kind: StatefulSet\n")
	p.run(t, "verify").want(t, 0)
}
