package flux

import (
	"strings"
	"testing"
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
	p := fleet(t, "home-ops", "kubernetes/flux/cluster", "")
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
