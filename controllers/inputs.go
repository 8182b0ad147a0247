package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inputs reads the Secrets and ConfigMaps of one namespace from the API server.
type inputs struct {
	live      client.Reader
	namespace string
}

func (in inputs) Secret(ctx context.Context, name string) (map[string][]byte, bool, error) {
	var secret corev1.Secret
	found, err := in.get(ctx, name, &secret)
	return secret.Data, found, err
}

func (in inputs) ConfigMap(ctx context.Context, name string) (map[string]string, bool, error) {
	var configMap corev1.ConfigMap
	found, err := in.get(ctx, name, &configMap)
	return configMap.Data, found, err
}

// get finds nothing under a name that no object can have, such as "other-namespace/git".
func (in inputs) get(ctx context.Context, name string, into client.Object) (found bool, err error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return false, nil
	}
	err = in.live.Get(ctx, client.ObjectKey{Namespace: in.namespace, Name: name}, into)
	return err == nil, client.IgnoreNotFound(err)
}
