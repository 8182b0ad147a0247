// Command renderplan renders kustomizations into plain manifests and publishes
// them. It is both the CLI and the operator.
package main

import (
	"os"

	"renderplan.dev/renderplan/internal/cli"
)

func main() { os.Exit(cli.Main()) }
