package follow

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Reach is what an object's spec says of its inputs. It stands in for the record of a build that was not made, or not finished.
type Reach struct {
	// Dir is the directory that it builds, if it has one source and that may be the plan's repository.
	Dir string `json:",omitempty"`
	// Files are the other files and directories of the repository that it names.
	Files []string `json:",omitempty"`
	// Objects are its source, and those that it takes values or variables from.
	Objects []Query `json:",omitempty"`
	// Closed is set if it reads no other file of the repository.
	Closed bool `json:",omitempty"`
	// FetchesLast is set if, but for Files, its build asks for all that the repository gives before it
	// fetches a remote, and if its own values give no sign that the chart leads back to the repository.
	FetchesLast bool `json:",omitempty"`
}

// Paths are Dir, if there is one, and Files.
func (r Reach) Paths() []string {
	return slices.DeleteFunc(append([]string{r.Dir}, r.Files...), func(name string) bool { return name == "" })
}

// Names reports whether a file is one that the object names, or lies in such a directory other than the repository's top.
// A link or a submodule on the way to one counts too.
func (r Reach) Names(file string) bool {
	return slices.ContainsFunc(r.Paths(), func(named string) bool {
		return named != "." && (subpath.Within(file, named) || subpath.Within(named, file))
	})
}

// ReachOf reads the spec of an object that leads on, which may be nil. urls are those of the plan's repository.
func ReachOf(id manifest.ID, spec *yamltext.Node, urls []string) (r Reach) {
	refer := func(group string, refs ...*yamltext.Node) {
		for _, ref := range refs {
			if ref != nil {
				r.Objects = append(r.Objects, Query{Group: group, Kind: ref.Text("kind"), Namespace: cmp.Or(ref.Text("namespace"), id.Namespace), Name: ref.Text("name")})
			}
		}
	}
	const sources = "source.toolkit.fluxcd.io"
	switch id.Kind {
	case Kustomization:
		r.Dir = inRepository(spec.Text("path"))
		refer(sources, spec.Get("sourceRef"))
		refer("", spec.Elements("postBuild", "substituteFrom")...)
	case HelmRelease:
		from := cmp.Or(spec.Get("chartRef"), spec.Get("chart", "spec", "sourceRef"))
		refer(sources, from)
		refer("", spec.Elements("valuesFrom")...)
		kind := from.Text("kind")
		r.Closed, r.FetchesLast = kind == "HelmRepository" || kind == "OCIRepository", kind != "ExternalArtifact" && !valuesLeadOn(spec.Get("values"))
		if kind == "GitRepository" {
			r.Files = []string{inRepository(spec.Text("chart", "spec", "chart"))}
			for _, file := range spec.Elements("chart", "spec", "valuesFiles") {
				r.Files = append(r.Files, inRepository(file.Value))
			}
		}
	case ResourceSet:
		r.Closed = spec != nil && !readsRepository.Match(spec.JSON())
	case Application:
		r = reachOfSources(append([]*yamltext.Node{spec.Get("source"), spec.Get("sourceHydrator", "drySource")}, spec.Elements("sources")...), urls)
	}
	return r
}

func reachOfSources(sources []*yamltext.Node, urls []string) Reach {
	r := Reach{Closed: true, FetchesLast: true}
	sources = slices.DeleteFunc(sources, func(n *yamltext.Node) bool { return n == nil })
	for _, source := range sources {
		own := slices.ContainsFunc(urls, func(url string) bool { return giturl.Same(url, source.Text("repoURL")) })
		if source.Text("chart") == "" && (source.Text("path") != "" || source.Text("ref") == "") {
			// A directory of another repository may hold objects that lead back to this one.
			r.Closed, r.FetchesLast = false, false
			if dir := inRepository(source.Text("path")); own && len(sources) == 1 {
				r.Dir = dir
			} else if own {
				r.Files = append(r.Files, dir)
			}
		}
		r.FetchesLast = r.FetchesLast && !valuesLeadOn(source.Get("helm"))
		files := source.Elements("helm", "valueFiles")
		for _, parameter := range source.Elements("helm", "fileParameters") {
			files = append(files, cmp.Or(parameter.Get("path"), &yamltext.Node{}))
		}
		for _, file := range files {
			ref, name, _ := strings.Cut(file.Value, "/")
			if !strings.Contains(file.Value, "$") {
				continue
			}
			// What a glob or a variable stands for lies somewhere below the last fixed directory.
			if at := strings.IndexAny(name, "*?[{$"); at >= 0 {
				name = path.Dir(name[:at] + "x")
			}
			if name = inRepository(name); name == "." || !strings.HasPrefix(ref, "$") {
				r.Closed, r.FetchesLast = false, false
			}
			r.Files = append(r.Files, name)
		}
	}
	return r
}

// readsRepository finds, in the templates of a ResourceSet, an object that may take files from a repository, or a kind that an input gives.
var readsRepository = regexp.MustCompile(`Kustomization|GitRepository|ExternalArtifact|HelmChart|Application|ENC\[|kind\W*(<<|\\u003c|\$\{)`)

// leadingValues are what a chart needs to be told in order to install an object that reads a repository.
// sourceRef counts only as a key, since Flux's settings for kube-state-metrics have the word in a list.
var leadingValues = regexp.MustCompile(`repoURL|\.sourceRef|(sourceRef\w*|gitRepository)[\\"']*\s*[:.=]|argoproj\.io/v|toolkit\.fluxcd\.io/v|fluxcd\.controlplane\.io/v`)

// MayLeadOn reports whether a text of Helm values may make a chart install an object that leads on.
func MayLeadOn(values []byte) bool { return leadingValues.Match(values) }

func valuesLeadOn(values *yamltext.Node) bool { return values != nil && MayLeadOn(values.JSON()) }

func inRepository(name string) string { return path.Join(".", path.Join("/", name)) }
