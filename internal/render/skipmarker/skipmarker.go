// Package skipmarker handles the text that makes Argo CD pass over a file of a directory source.
package skipmarker

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const (
	marker = "+argocd:skip-file-rendering"
	// directoryLimit is the default of the repo-server's --max-combined-directory-manifests-size.
	directoryLimit = 10_000_000
)

// In reports whether text has the marker. Argo CD looks for it anywhere, in a value too.
func In(text []byte) bool { return bytes.Contains(text, []byte(marker)) }

// Strip removes each comment line with the marker. A kustomize source ignores
// such a comment, but in a rendered file it would hide the object.
func Strip(root *yamltext.Node) {
	root.Walk(func(n *yamltext.Node) {
		for _, comment := range []*string{&n.Style.Head, &n.Style.LineComment, &n.Style.Foot} {
			if strings.Contains(*comment, marker) {
				lines := slices.DeleteFunc(strings.Split(*comment, "\n"), func(line string) bool { return strings.Contains(line, marker) })
				*comment = strings.Trim(strings.Join(lines, "\n"), "\n")
			}
		}
	})
}

// Hidden has a message for each object whose file Argo CD would not read.
func Hidden(objects []manifest.Rendered) []string {
	var messages []string
	for _, o := range objects {
		if In(o.Text) {
			messages = append(messages, fmt.Sprintf("%s has %s in a value, so Argo CD would pass over its file and prune what is in it: change the value", o.ID, marker))
		}
	}
	return messages
}

// SizeWarnings tells whether Argo CD would refuse a directory with these objects.
func SizeWarnings(objects []manifest.Rendered) []string {
	size := 0
	for _, o := range objects {
		size += len(o.Text)
	}
	if size <= directoryLimit {
		return nil
	}
	return []string{"the output directory holds more than 10 MB, which Argo CD refuses by default: " +
		"split the target, or raise reposerver.max.combined.directory.manifests.size"}
}
