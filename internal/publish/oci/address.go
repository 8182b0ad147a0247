package oci

import (
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"renderplan.dev/renderplan/internal/base/fault"
)

// The grammar of the OCI distribution specification.
var (
	tagPattern     = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	segmentPattern = regexp.MustCompile(`^[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*$`)
)

// Validate checks output.oci.url and output.oci.tags. Its errors have the reason fault.InvalidPlan.
func Validate(url string, tags []string) error {
	if _, err := parseRepository(url); err != nil {
		return err
	}
	if len(tags) == 0 {
		return fault.New(fault.InvalidPlan, "output.oci.tags needs at least one tag")
	}
	for _, tag := range tags {
		if !tagPattern.MatchString(tag) {
			return fault.New(fault.InvalidPlan, "output.oci.tags: %q is not a tag; use up to 128 letters, digits, '_', '.' and '-', with no '.' or '-' first", tag)
		}
	}
	return nil
}

// parseRepository never repeats the URL in an error, as it may hold a password.
func parseRepository(url string, options ...name.Option) (name.Repository, error) {
	invalid := func(why string) (name.Repository, error) {
		return name.Repository{}, fault.New(fault.InvalidPlan, "output.oci.url %s", why)
	}
	address, ok := strings.CutPrefix(strings.TrimSpace(url), "oci://")
	host, path, _ := strings.Cut(strings.TrimRight(address, "/"), "/")
	switch {
	case !ok || host == "" || path == "":
		return invalid("must have the form oci://<registry>/<repository>")
	case strings.Contains(host, "@"):
		return invalid("must hold no credentials; put them in the Secret that output.oci.secretRef names")
	case strings.ContainsAny(path, ":@"):
		return invalid("must hold no tag or digest; list tags in output.oci.tags")
	}
	for segment := range strings.SplitSeq(path, "/") {
		if !segmentPattern.MatchString(segment) {
			return invalid("must name its repository in lower-case letters and digits, with '.', '_', '-' or '/' between them")
		}
	}
	// The host is parsed apart because name.NewRepository takes one without a dot for a Docker Hub user.
	registry, err := name.NewRegistry(strings.ToLower(host), options...)
	if err != nil {
		return invalid("must begin with a host name and, if need be, a port")
	}
	return registry.Repo(path), nil
}
