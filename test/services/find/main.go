// Find installs the named programs as the tests would, and prints their paths, one a line.
//
//	go run ./test/services/find kube-apiserver etcd golangci-lint
package main

import (
	"fmt"
	"log"
	"os"

	"renderplan.dev/renderplan/test/services"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: find PROGRAM...")
	}
	var missing bool
	for _, name := range os.Args[1:] {
		path, err := services.Find(services.Program(name))
		if err != nil {
			log.Print(err)
			missing = true
			continue
		}
		fmt.Println(path)
	}
	if missing {
		os.Exit(1)
	}
}
