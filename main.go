// Command renderplan renders kustomizations into plain manifests and publishes
// them. It is the CLI, the operator and their worker processes.
package main

import (
	"os"

	"renderplan.dev/renderplan/internal/cli"
	"renderplan.dev/renderplan/internal/render"
)

func main() {
	render.ServeIfWorker()
	os.Exit(cli.Main())
}
