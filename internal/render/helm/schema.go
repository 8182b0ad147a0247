package helm

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// schemaURL is where Helm places a values schema, and so the base of its references.
const schemaURL = "file:///values.schema.json"

// dropOpenSchemas removes each values schema that refers outside itself. Helm
// would follow such a reference to the network or the real disk.
func dropOpenSchemas(top *chart.Chart) (warnings []string, err error) {
	eachChart(top, func(c *chart.Chart) {
		if c.Schema == nil || err != nil {
			return
		}
		var outside *jsonschema.LoadURLError
		if compileErr := compileAlone(c.Schema); errors.As(compileErr, &outside) {
			c.Schema = nil
			warnings = append(warnings, fmt.Sprintf("the values of %s were not validated: its values.schema.json refers to %s", c.Name(), outside.URL))
		} else if compileErr != nil {
			err = fmt.Errorf("values.schema.json of %s: %w", c.Name(), compileErr)
		}
	})
	return warnings, err
}

func compileAlone(schema []byte) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return err
	}
	_, err = compiler.Compile(schemaURL)
	return err
}
