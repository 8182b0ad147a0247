package check

import (
	"fmt"
	"regexp"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// findingsPerObject bounds the report on an object that is wrong throughout.
const findingsPerObject = 20

const unknownField = "unknown field"

// typeNames are OpenAPI's types as a YAML author calls them.
var typeNames = map[string]string{
	"boolean": "a boolean", "integer": "an integer", "number": "a number", "string": "a string",
	"object": "a map", "array": "a list", "integer,string": "an integer or a string",
}

var kindTypes = [...]string{
	yamltext.Bool: "boolean", yamltext.Int: "integer", yamltext.Float: "number",
	yamltext.String: "string", yamltext.Map: "object", yamltext.List: "array",
}

func wrongType(want, got string) string {
	if want == "string" && got != "object" && got != "array" {
		return fmt.Sprintf("must be a string, not %s; put it in quotes", typeNames[got])
	}
	return fmt.Sprintf("must be %s, not %s", typeNames[want], typeNames[got])
}

var fluxVariable = regexp.MustCompile(`\$\{[^}]+\}`)

// unchecked reports whether a value fits any type: the API server takes null
// as absent, and SOPS and Flux's substitution replace theirs before it sees them.
func unchecked(n *yamltext.Node, sops bool) bool {
	return n.Kind == yamltext.Null ||
		n.Kind == yamltext.String && (sops && sensitive.IsEncryptedValue(n.Value) || strings.Contains(n.Value, "${") && fluxVariable.MatchString(n.Value))
}

// applied returns the object as it reaches the API server, which is without its sops block.
func applied(root *yamltext.Node) (_ *yamltext.Node, sops bool) {
	if !sensitive.Encrypted(root) {
		return root, false
	}
	root = root.Clone()
	root.Delete(sensitive.SOPSKey)
	return root, true
}

// findings turns an object's problems, each "path: what is wrong", into messages.
func findings(m member, problems []string) []string {
	if len(problems) == 0 {
		return nil
	}
	name := printable(m.id.String())
	var messages []string
	for _, p := range problems[:min(len(problems), findingsPerObject)] {
		messages = append(messages, name+": "+p)
	}
	if more := len(problems) - findingsPerObject; more > 0 {
		messages = append(messages, fmt.Sprintf("%s: %d more schema findings", name, more))
	}
	return messages
}

// SchemaGate adds the custom resources' findings to those of the built-in kinds, and returns all as warnings or as an error.
func SchemaGate(policy v1alpha1.SchemasPolicy, builtIn []string, files []manifest.File, limits limit.Limits) ([]string, error) {
	if policy == v1alpha1.SchemasSkip {
		return nil, nil
	}
	custom, err := CustomSchemas(files, limits)
	if err != nil {
		return nil, err
	}
	findings := append(builtIn, custom...)
	if policy == v1alpha1.SchemasDeny && len(findings) > 0 {
		return nil, fault.New(fault.SchemaViolation, "objects do not fit their schemas (checks.schemas is Deny):\n%s", strings.Join(findings, "\n"))
	}
	return findings, nil
}
