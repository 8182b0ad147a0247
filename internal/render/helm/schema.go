package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-openapi/jsonpointer"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"renderplan.dev/renderplan/internal/base/fault"
)

// schemaURL is where Helm places a values schema, and so the base of its references.
const schemaURL = "file:///values.schema.json"

// ErrInvalidValues is the error for values that a chart's schema refuses, whatever the Unknown ones are.
var ErrInvalidValues = errors.New("values don't meet the specifications of the schema(s) in the following chart(s)")

// checkValues validates as Helm does, which would compile each schema anew.
func (r *rendering) checkValues(c *chart.Chart, values map[string]any) error {
	refusals, err := r.refusals(c, values, r.release.Unknown)
	if err != nil || len(refusals) == 0 {
		return err
	}
	return fmt.Errorf("%w:\n%s", ErrInvalidValues, strings.Join(refusals, "\n"))
}

func (r *rendering) refusals(c *chart.Chart, values map[string]any, unknown Unknown) (refusals []string, _ error) {
	// Helm refuses an empty one too.
	if slices.ContainsFunc(c.Raw, func(f *common.File) bool { return f.Name == "values.schema.json" }) {
		schema, err := compiled(c.Schema, r.fetchSchema)
		if err != nil {
			return nil, fmt.Errorf("values.schema.json of %s: %w", c.Name(), err)
		}
		doubt := doubt{Unknown: unknown, values: values}
		for _, address := range slices.Sorted(maps.Keys(schema.refers)) {
			if strings.HasPrefix(address, "urn:") {
				continue // Helm too takes it for a schema that accepts anything.
			}
			if schema.refers[address] == nil {
				why := "which build.remotes does not permit"
				if doubt.openSchema = true; !isWeb(address) {
					why = "which Helm does not read from a chart"
				}
				r.warnings = append(r.warnings, fmt.Sprintf("the values of %s were validated only in part: its values.schema.json refers to %s, %s", c.Name(), address, why))
			}
			if r.release.Controller != nil {
				r.warnings = append(r.warnings, fmt.Sprintf("Flux 2.10 refuses %s, since its values.schema.json refers to %s: set install.disableSchemaValidation and upgrade.disableSchemaValidation", c.Name(), address))
			}
		}
		if refused, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok && doubt.keepCertain(refused) {
			_, causes, _ := strings.Cut(refused.Error(), "\n")
			refusals = append(refusals, c.Name()+":\n"+causes)
		}
	}
	for _, dependency := range c.Dependencies() {
		if own, ok := values[dependency.Name()].(map[string]any); ok {
			more, err := r.refusals(dependency, own, unknown.below(dependency.Name()))
			if err != nil {
				return nil, err
			}
			refusals = append(refusals, more...)
		}
	}
	return refusals, nil
}

func isWeb(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

// fetchSchema returns nil for a document that may not be fetched.
func (r *rendering) fetchSchema(address string) ([]byte, error) {
	if r.release.Fetch == nil || !isWeb(address) {
		return nil, nil
	}
	text, err := r.release.Fetch(address)
	if reason := fault.ReasonOf(err); reason == fault.RemoteNotAllowed || reason == fault.HostNotAllowed {
		return nil, nil
	}
	return text, err
}

type schema struct {
	*jsonschema.Schema
	// refers has the text of each other document that it was compiled with, or nil for one that was not fetched.
	refers map[string][]byte
}

// maxSchemaBytes bounds the texts of the schemas that a worker keeps compiled.
const maxSchemaBytes = 4 << 20

// schemas has the schemas that this process has compiled, by their digests. Many releases share one chart.
var schemas struct {
	sync.Mutex
	known map[[sha256.Size]byte]schema
	bytes int
}

func compiled(text []byte, fetch func(address string) ([]byte, error)) (schema, error) {
	digest := sha256.Sum256(text)
	schemas.Lock()
	defer schemas.Unlock()
	known, current := schemas.known[digest]
	// Each build fetches for itself, since another plan may permit other remotes.
	for _, address := range slices.Sorted(maps.Keys(known.refers)) {
		if current {
			now, err := fetch(address)
			current = err == nil && bytes.Equal(now, known.refers[address])
		}
	}
	if current {
		return known, nil
	}
	loader := &schemaLoader{fetch: fetch, texts: [][]byte{text}, refers: map[string][]byte{}}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return schema{}, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), err)
	} else if err != nil {
		return schema{}, fmt.Errorf("it is not JSON: %w", err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return schema{}, err
	}
	fresh := schema{refers: loader.refers}
	if fresh.Schema, err = compiler.Compile(schemaURL); loader.err != nil {
		return schema{}, loader.err
	} else if err != nil {
		return schema{}, err
	}
	size := len(slices.Concat(loader.texts...))
	if schemas.known == nil || schemas.bytes+size > maxSchemaBytes {
		schemas.known, schemas.bytes = map[[sha256.Size]byte]schema{}, 0
	}
	schemas.known[digest] = fresh
	schemas.bytes += size
	return fresh, nil
}

// maxSchemaDocuments bounds a chain of references, which a server could go on with for ever.
const maxSchemaDocuments = 200

type schemaLoader struct {
	fetch  func(address string) ([]byte, error)
	texts  [][]byte
	refers map[string][]byte
	// err keeps the reason of a failure, which the compiler does not pass on.
	err error
}

var schemaReference = regexp.MustCompile(`"\$ref"\s*:\s*"([^"#]+)#/([^"]*)"`)

// Load gives for a document that is not fetched one that accepts anything, at each place that is referred to.
func (l *schemaLoader) Load(address string) (any, error) {
	if len(l.refers) == maxSchemaDocuments {
		l.err = fault.New(fault.LimitExceeded, "it refers to more than %d documents", maxSchemaDocuments)
	} else {
		l.refers[address], l.err = l.fetch(address)
	}
	if l.err != nil {
		return nil, l.err
	}
	if text := l.refers[address]; text != nil {
		l.texts = append(l.texts, text)
		return jsonschema.UnmarshalJSON(bytes.NewReader(text))
	}
	anything := map[string]any{}
	for _, match := range schemaReference.FindAllStringSubmatch(string(slices.Concat(l.texts...)), -1) {
		pointer, err := url.PathUnescape(match[2])
		if err != nil || path.Base(match[1]) != path.Base(address) {
			continue
		}
		at := anything
		for key := range strings.SplitSeq(pointer, "/") {
			key = jsonpointer.Unescape(key)
			if at[key] == nil {
				at[key] = map[string]any{}
			}
			at, _ = at[key].(map[string]any)
		}
	}
	return anything, nil
}
