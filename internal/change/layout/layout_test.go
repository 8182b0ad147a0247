package layout

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/manifest"
)

func object(group, kind, namespace, name string) manifest.Rendered {
	return manifest.Rendered{ID: manifest.ID{Group: group, Version: "v1", Kind: kind, Namespace: namespace, Name: name}, Text: []byte(name + "\n")}
}

// These names are on users' branches. None may change.
func TestFileNames(t *testing.T) {
	hashed := object("", "ConfigMap", "shop", "recipe-gfc87fh65k")
	hashed.Hashed = true
	for want, o := range map[string]manifest.Rendered{
		"shop_deployment.apps_cart.yaml":                      object("apps", "Deployment", "shop", "cart"),
		"clusterrole.rbac.authorization.k8s.io_cart.yaml":     object("rbac.authorization.k8s.io", "ClusterRole", "", "cart"),
		"shop_configmap_recipe.yaml":                          hashed,
		"shop_configmap_recipe-gfc87fh65k.yaml":               object("", "ConfigMap", "shop", "recipe-gfc87fh65k"),
		"role_studio-fire-106960a0.yaml":                      object("", "Role", "", "studio:Fire"),
		"role_studio-fire-0a9a37d4.yaml":                      object("", "Role", "", "studio:fire"),
		"role_..-..-x-dbed2ce5.yaml":                          object("", "Role", "", "../../x"),
		"role_a-b-24e10623.yaml":                              object("", "Role", "", "a_b"),
		"aux-example.com_x-f13a64b9.yaml":                     object("example.com", "Aux", "", "x"),
		"role_" + strings.Repeat("x", 175) + "-cff09b1d.yaml": object("", "Role", "", strings.Repeat("x", 253)),
	} {
		if got := fileName(o); got != want {
			t.Errorf("%s is in %s, want %s", o.ID, got, want)
		}
	}
}

func TestArrange(t *testing.T) {
	objects := []manifest.Rendered{object("", "Pod", "", "b"), object("", "Pod", "", "a")}
	files, err := Arrange(v1alpha1.LayoutSingleFile, "apps/x", "x", objects)
	if err != nil || len(files) != 1 || files[0].Path != "x/manifest.yaml" || string(files[0].Data) != "b\n---\na\n" {
		t.Errorf("SingleFile gave %+v, %v", files, err)
	}
	twin := objects[0]
	twin.ID.Version = "v2"
	_, err = Arrange(v1alpha1.LayoutFilePerObject, "apps/x", "x", append(objects, twin))
	if err == nil || !strings.Contains(err.Error(), "Pod b (v1) and Pod b (v2)") {
		t.Errorf("one object in two versions gave %v", err)
	}
}

func TestGenerateNameGivesStableFileNames(t *testing.T) {
	named := object("batch", "Job", "shop", "migrate")
	generated := named
	generated.ID.Generated = true
	want := "shop_job.batch_migrate_generated.yaml shop_job.batch_migrate.yaml shop_job.batch_migrate_generated-2.yaml"
	if got := strings.Join(fileNames([]manifest.Rendered{generated, named, generated}), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
