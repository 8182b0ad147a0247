package render

import (
	"cmp"
	"strings"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/worker"
)

// mountLog notes the URL of each mount, by which origins name the files there, and the ref of each repository.
type mountLog struct {
	worker.Files
	urls, refs map[string]string
}

func (m mountLog) Mount(request vfs.Request) (string, error) {
	dir, err := m.Files.Mount(request)
	if err == nil {
		m.urls[dir] = request.URL
	}
	if err == nil && request.Kind == vfs.GitRequest {
		m.refs[dir] = cmp.Or(request.Ref, request.SemVer, "HEAD")
	}
	return dir, err
}

// display writes the files of another repository or ref in a message as Git does: REF:PATH.
func (m mountLog) display(message string) string {
	for dir, ref := range m.refs {
		message = strings.NewReplacer(dir+"/", ref+":", dir, ref+":.").Replace(message)
	}
	return message
}
