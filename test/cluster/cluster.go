// Package cluster runs a real kube-apiserver on loopback, and controllers against
// it as separate processes that hold only the RBAC of config/. Tests and the demo use it.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/ports"
	"renderplan.dev/renderplan/test/services"
)

// SystemNamespace is where config/ puts the controller.
const SystemNamespace = "renderplan-system"

// A Cluster is an API server with no nodes and none of Kubernetes' controllers.
type Cluster struct {
	Client client.WithWatch // an administrator's
	Config *rest.Config

	env *envtest.Environment
}

// Start runs an empty API server until Stop.
func Start() (*Cluster, error) {
	apiServer, errAPIServer := services.Find(services.KubeAPIServer)
	etcd, errEtcd := services.Find(services.Etcd)
	addresses, errPorts := ports.Reserve(3)
	scheme := runtime.NewScheme()
	if err := errors.Join(errAPIServer, errEtcd, errPorts, clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	c := &Cluster{env: &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: &envtest.APIServer{Path: apiServer}, Etcd: &envtest.Etcd{Path: etcd}},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}}
	serving := &c.env.ControlPlane.APIServer.SecureServing
	serving.Address, serving.Port = addresses[0].Addr().String(), strconv.Itoa(int(addresses[0].Port()))
	c.env.ControlPlane.Etcd.URL = &url.URL{Scheme: "http", Host: addresses[1].String()}
	c.env.ControlPlane.Etcd.Configure().Set("listen-peer-urls", "http://"+addresses[2].String())
	// A stopping server would otherwise wait a minute for the watches of a killed controller.
	c.env.ControlPlane.APIServer.Configure().Set("shutdown-watch-termination-grace-period", "1s")
	var err error
	if c.Config, err = c.env.Start(); err != nil {
		return nil, err
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends the API server and removes its data.
func (c *Cluster) Stop() error { return c.env.Stop() }

// NewEmpty is Start for a test.
func NewEmpty(t testing.TB) *Cluster {
	t.Helper()
	services.Path(t, services.KubeAPIServer)
	services.Path(t, services.Etcd)
	c, err := Start()
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	return c
}

// New is Start and Install for a test.
func New(t testing.TB) *Cluster {
	t.Helper()
	c := NewEmpty(t)
	must(t, c.Install(t.Context()))
	return c
}

// Install applies the CRD, the namespace and the RBAC of config/.
func (c *Cluster) Install(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	for _, name := range []string{
		"crd/bases/renderplan.dev_renderplans.yaml", "default/namespace.yaml",
		"rbac/service_account.yaml", "rbac/role.yaml", "rbac/role_binding.yaml", "rbac/leader_election.yaml",
	} {
		text, err := os.ReadFile(filepath.Join(root, "config", name))
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, text); err != nil {
			return err
		}
	}
	return Poll(ctx, func() error { return c.Client.List(ctx, &v1alpha1.RenderPlanList{}) })
}

// Apply applies YAML documents on the server's side, which refuses unknown
// fields. It waits for the kind of a CRD that was just applied.
func (c *Cluster) Apply(ctx context.Context, text []byte, opts ...client.ApplyOption) error {
	objects, err := Decode(text)
	if err != nil {
		return err
	}
	opts = append(opts, client.FieldOwner("test"), client.ForceOwnership)
	for _, object := range objects {
		// A cluster-scoped kind ignores the namespace.
		object.SetNamespace(cmp.Or(object.GetNamespace(), "default"))
		var refusal error
		err := Poll(ctx, func() error {
			refusal = c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), opts...)
			if apimeta.IsNoMatchError(refusal) {
				return refusal
			}
			return nil
		})
		if err = errors.Join(refusal, err); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Decode splits YAML documents into objects.
func Decode(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

// Root returns the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(err, errors.New("the working directory is not in a checkout of renderplan"))
}

// patience bounds every wait. It is long, as a busy machine is no failure.
const patience = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
