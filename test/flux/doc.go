// Package flux tests the following of Flux Kustomizations through the built binary, with `flux build` as the oracle.
package flux
