package controllers

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// hostsOf returns the sorted hosts of a plan's source, outputs and remotes. It skips an invalid URL, which the run reports.
func hostsOf(spec *v1alpha1.RenderPlanSpec) (hosts []string) {
	urls := []string{spec.Source.URL}
	if git := spec.Output.Git; git != nil {
		urls = append(urls, git.URL)
	}
	if oci := spec.Output.OCI; oci != nil {
		urls = append(urls, oci.URL)
	}
	for _, remote := range spec.Build.Remotes {
		urls = append(urls, cmp.Or(remote.Mirror, remote.Prefix))
	}
	for _, text := range urls {
		if u, err := url.Parse(giturl.WithScheme(text)); err == nil && u.Host != "" {
			hosts = append(hosts, strings.TrimSuffix(strings.ToLower(u.Host), ":"+giturl.DefaultPort(u.Scheme)))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
