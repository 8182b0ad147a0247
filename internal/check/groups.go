package check

import (
	"reflect"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagemigrationv1 "k8s.io/api/storagemigration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// builtinGroups gives the Go types of each stable API group by kind. A group is
// registered when its first object is met. Alpha and beta versions change from
// one Kubernetes release to the next, so they count as having no schema.
var builtinGroups = sync.OnceValue(func() map[schema.GroupVersion]func() map[string]reflect.Type {
	groups := map[schema.GroupVersion]func() map[string]reflect.Type{}
	add := func(version schema.GroupVersion, register func(*runtime.Scheme) error) {
		groups[version] = sync.OnceValue(func() map[string]reflect.Type {
			scheme := runtime.NewScheme()
			utilruntime.Must(register(scheme))
			return scheme.KnownTypes(version)
		})
	}
	add(admissionregistrationv1.SchemeGroupVersion, admissionregistrationv1.AddToScheme)
	add(appsv1.SchemeGroupVersion, appsv1.AddToScheme)
	add(autoscalingv1.SchemeGroupVersion, autoscalingv1.AddToScheme)
	add(autoscalingv2.SchemeGroupVersion, autoscalingv2.AddToScheme)
	add(batchv1.SchemeGroupVersion, batchv1.AddToScheme)
	add(certificatesv1.SchemeGroupVersion, certificatesv1.AddToScheme)
	add(coordinationv1.SchemeGroupVersion, coordinationv1.AddToScheme)
	add(corev1.SchemeGroupVersion, corev1.AddToScheme)
	add(discoveryv1.SchemeGroupVersion, discoveryv1.AddToScheme)
	add(flowcontrolv1.SchemeGroupVersion, flowcontrolv1.AddToScheme)
	add(networkingv1.SchemeGroupVersion, networkingv1.AddToScheme)
	add(nodev1.SchemeGroupVersion, nodev1.AddToScheme)
	add(policyv1.SchemeGroupVersion, policyv1.AddToScheme)
	add(rbacv1.SchemeGroupVersion, rbacv1.AddToScheme)
	add(resourcev1.SchemeGroupVersion, resourcev1.AddToScheme)
	add(schedulingv1.SchemeGroupVersion, schedulingv1.AddToScheme)
	add(storagev1.SchemeGroupVersion, storagev1.AddToScheme)
	add(storagemigrationv1.SchemeGroupVersion, storagemigrationv1.AddToScheme)
	add(apiextensionsv1.SchemeGroupVersion, apiextensionsv1.AddToScheme)
	return groups
})
