// Package fleet makes a kustomize monorepo for the benchmark and for tests:
// apps with a base and three overlays each, which share one component.
package fleet

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// Overlays is the glob of the targets. Each renders five objects.
const Overlays = "apps/*/overlays/*"

//go:embed fleet.txtar
var templates []byte

var environments = []struct{ name, size, cpu string }{{"dev", "1", "100m"}, {"staging", "2", "250m"}, {"prod", "4", "500m"}}

// Files returns the repository's files by path.
func Files(apps int) map[string]string {
	files, archive := map[string]string{}, txtar.Parse(templates)
	for n := range apps {
		for _, env := range environments {
			fill := strings.NewReplacer("{app}", fmt.Sprintf("app%03d", n), "{n}", strconv.Itoa(n), "{env}", env.name, "{size}", env.size, "{cpu}", env.cpu)
			for _, file := range archive.Files {
				files[fill.Replace(file.Name)] = fill.Replace(string(file.Data))
			}
		}
	}
	return files
}
