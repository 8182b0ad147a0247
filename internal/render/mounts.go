package render

import (
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/worker"
)

// mountLog notes the URL of each mount, by which origins name the files there.
type mountLog struct {
	worker.Files
	urls map[string]string
}

func (m mountLog) Mount(request vfs.Request) (string, error) {
	dir, err := m.Files.Mount(request)
	if err == nil {
		m.urls[dir] = request.URL
	}
	return dir, err
}
