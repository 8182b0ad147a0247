// Command generate writes the API and CLI reference pages. Run it from the repository's root.
package main

import (
	"log"
	"os"
)

const notice = "<!-- Written by `make generate`. Edit %s instead. -->\n\n"

func main() {
	api, err := apiPage()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range map[string]string{"docs/api.md": api, "docs/cli.md": cliPage()} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
