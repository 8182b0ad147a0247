package v1alpha1

import _ "embed"

// CRD is the generated CustomResourceDefinition, with which the CLI validates
// and defaults a plan as an API server does.
//
//go:embed crd.yaml
var CRD string
