// Package remotes tests charts and remote bases through the built binary, which
// runs with an empty PATH, against the kustomize and helm programs and servers on loopback.
package remotes
