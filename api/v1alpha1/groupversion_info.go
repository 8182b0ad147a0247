// Package v1alpha1 holds the RenderPlan resource.
// +kubebuilder:object:generate=true
// +groupName=renderplan.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a RenderPlan.
const Kind = "RenderPlan"

// GroupVersion is the API group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "renderplan.dev", Version: "v1alpha1"}

// AddToScheme registers these types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &RenderPlan{}, &RenderPlanList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
