package patchuse

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/worker"
)

// A Site is the job whose patches were logged.
type Site struct {
	Files  vfs.FS
	Limits limit.Limits
	// Lead is the followed object, if any.
	Lead *follow.Lead
	// Charts is set if the job rendered a chart, and Incomplete if that lacked values that the cluster has.
	Charts, Incomplete bool
}

// leadPatches are where Flux's and Argo CD's objects have patches.
var leadPatches = []string{"spec.patches.*", "spec.postRenderers.*.kustomize.patches.*", "spec.source.kustomize.patches.*", "spec.sources.*.kustomize.patches.*"}

// Patches returns each logged patch once. One that is written in no file of the repository and in no followed object counts as matching.
func (l *Log) Patches(site Site) (patches []worker.Patch) {
	if len(l.uses) == 0 {
		return nil
	}
	own := site.ownPatches()
	// The same patch can be applied many times: in a base that is included twice, or to a chart's hooks and to its other objects.
	positions := map[uint32]int{}
	for _, u := range l.uses {
		var config types.Patch
		_ = yaml.Unmarshal(u.config, &config) // kustomize has read it
		at := slices.IndexFunc(own, func(m fieldpath.Match) bool { return u.is(m.Node) && m.Node.Text("patch") == config.Patch })
		p := worker.Patch{Sum: crc32.ChecksumIEEE(u.config)}
		if at < 0 {
			p.Sum = crc32.Update(p.Sum, crc32.IEEETable, []byte(u.dir))
		}
		switch {
		case u.matched || site.mayMatchInCluster(u):
		case at < 0:
			site.placeInFile(u, config, &p)
		case !strings.Contains(u.describe(), "${"):
			p.Idle = &finding.Finding{Object: site.Lead.ID, Field: own[at].At.Key("target").String()}
			p.Shared = site.Lead.Index == follow.Generated
		}
		if p.Idle != nil {
			p.Idle.Code, p.Idle.Severity = finding.NoEffect, finding.Warning
			p.Idle.Aim = manifest.ID{Group: u.target.Group, Version: u.target.Version, Kind: u.target.Kind, Namespace: u.target.Namespace, Name: u.target.Name}
			p.Idle.Message, p.Idle.Remedy = fmt.Sprintf("the patch for %s matches no object", u.describe()), u.remedy()
		}
		if earlier, repeated := positions[p.Sum]; !repeated {
			positions[p.Sum], patches = len(patches), append(patches, p)
		} else if p.Idle == nil {
			patches[earlier] = p
		}
	}
	return patches
}

func (s Site) ownPatches() (own []fieldpath.Match) {
	if s.Lead == nil {
		return nil
	}
	roots, _ := yamltext.Parse(s.Lead.Text, s.Limits) // the build has parsed it
	for _, root := range roots {
		for _, text := range leadPatches {
			pattern, _ := fieldpath.Parse(text)
			own = append(own, slices.DeleteFunc(pattern.Find(root), func(m fieldpath.Match) bool { return len(m.Rest) > 0 })...)
		}
	}
	return own
}

// mayMatchInCluster allows for the objects that a chart has only on an upgrade, for a cluster's APIs, or with values that only the cluster has.
func (s Site) mayMatchInCluster(u *use) bool {
	sure := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, u.target.Kind) || len(u.ofKind) > 0 && u.target.Kind != "Job" && u.target.Kind != ""
	return s.Incomplete || s.Charts && !sure
}

// is reports whether an entry of a list of patches has the use's target.
func (u *use) is(entry *yamltext.Node) bool {
	var target types.Selector
	written := kustomization.Field(entry, "target")
	return written != nil && json.Unmarshal(written.JSON(), &target) == nil && target == u.target
}

// placeInFile makes p idle if the kustomization in the use's directory lists it. Flux and Argo CD rewrite that file, so the written one is read.
func (s Site) placeInFile(u *use, config types.Patch, p *worker.Patch) {
	dir, own := subpath.Rel(u.dir, vfs.Source)
	if !own {
		return
	}
	for _, name := range vfs.KustomizationNames {
		text, err := s.Files.ReadFile(path.Join(u.dir, name))
		if err != nil {
			continue
		}
		roots, _, _ := yamltext.ParseRepeated(text, s.Limits) // the build has parsed it
		for _, root := range roots {
			for _, entry := range slices.Concat(kustomization.Items(root, "patches"), kustomization.Items(root, "patchesJson6902")) {
				if u.is(entry) && kustomization.Text(entry, "path") == config.Path {
					p.Idle = &finding.Finding{Origin: finding.Place{File: path.Join(dir, name), Line: entry.Style.Line}}
					p.Shared = kustomization.Text(root, "kind") == types.ComponentKind
					if config.Path != "" {
						body, _ := s.Files.ReadFile(path.Join(u.dir, config.Path)) // the build has read it
						p.Body = crc32.ChecksumIEEE(body)
					}
					return
				}
			}
		}
		return
	}
}
