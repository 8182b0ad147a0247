package check

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"sync"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// BuiltinSchemas reports the wrong types and unknown fields in objects of
// Kubernetes' own kinds, as "Deployment shop/cart: spec.replicas: must be ...".
// Other kinds pass.
//
// It walks the Go types that the API server decodes into. Strict decoding would
// stop at the first wrong type and quote its value, and an OpenAPI document
// takes longer to load than a build takes.
func BuiltinSchemas(objects []*manifest.Object) []string {
	var all []string
	for _, o := range objects {
		for _, m := range members(o.Root) {
			if t := builtinType(m.id); t != nil {
				root, sops := applied(m.root)
				w := walker{sops: sops}
				w.value(root, t)
				all = append(all, findings(m, w.problems)...)
			}
		}
	}
	return all
}

func builtinType(id manifest.ID) reflect.Type {
	if types, ok := builtinGroups()[schema.GroupVersion{Group: id.Group, Version: id.Version}]; ok {
		return types()[id.Kind]
	}
	return nil
}

// A walker compares a tree with a Go type as the API server's decoder does.
type walker struct {
	sops bool
	// lenient is set where the API server does not look for unknown fields either.
	lenient  bool
	path     []byte
	problems []string
}

func (w *walker) report(problem string) {
	w.problems = append(w.problems, printable(strings.TrimPrefix(string(w.path), "."))+": "+problem)
}

// is reports a problem unless n is of the kind.
func (w *walker) is(n *yamltext.Node, kind yamltext.Kind) bool {
	if n.Kind != kind {
		w.report(wrongType(kindTypes[kind], kindTypes[n.Kind]))
	}
	return n.Kind == kind
}

func (w *walker) value(n *yamltext.Node, t reflect.Type) {
	if unchecked(n, w.sops) {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		w.value(n, t.Elem())
	case reflect.Struct:
		w.structure(n, t)
	case reflect.Map:
		if w.is(n, yamltext.Map) {
			for _, f := range n.Fields {
				w.field(f, t.Elem())
			}
		}
	case reflect.Slice:
		w.slice(n, t.Elem())
	case reflect.String:
		w.is(n, yamltext.String)
	case reflect.Bool:
		w.is(n, yamltext.Bool)
	case reflect.Int, reflect.Int32, reflect.Int64:
		w.integer(n, t.Bits())
	case reflect.Float64:
		if n.Kind != yamltext.Int {
			w.is(n, yamltext.Float)
		}
	}
}

// field checks one entry of a map against t, which is nil if there is no such field.
func (w *walker) field(f yamltext.Field, t reflect.Type) {
	parent := len(w.path)
	w.path = append(append(w.path, '.'), f.Key.Value...)
	if t != nil {
		w.value(f.Value, t)
	} else if !w.lenient {
		w.report(unknownField)
	}
	w.path = w.path[:parent]
}

func (w *walker) slice(n *yamltext.Node, element reflect.Type) {
	if element.Kind() == reflect.Uint8 {
		if _, err := base64.StdEncoding.DecodeString(n.Value); w.is(n, yamltext.String) && err != nil {
			w.report("must be base64")
		}
		return
	}
	if !w.is(n, yamltext.List) {
		return
	}
	parent := len(w.path)
	for i, item := range n.Items {
		w.path = append(strconv.AppendInt(append(w.path, '['), int64(i), 10), ']')
		w.value(item, element)
		w.path = w.path[:parent]
	}
}

// integer accepts 2.0 too, which clients send as 2.
func (w *walker) integer(n *yamltext.Node, bits int) {
	digits := n.Value
	if n.Kind == yamltext.Float {
		number, _ := strconv.ParseFloat(n.Value, 64) // a Float's Value is always a number
		digits = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if (n.Kind != yamltext.Float || strings.Contains(digits, ".")) && !w.is(n, yamltext.Int) {
		return
	}
	if _, err := strconv.ParseInt(digits, 10, bits); err != nil {
		w.report(fmt.Sprintf("must be an integer of at most %d bits", bits))
	}
}

func (w *walker) structure(n *yamltext.Node, t reflect.Type) {
	fields := fieldsOf(t)
	if fields == nil {
		w.selfDecoding(n, t)
	} else if w.is(n, yamltext.Map) {
		for _, f := range n.Fields {
			w.field(f, fields[f.Key.Value])
		}
	}
}

// selfDecoding checks a value of a type that has its own UnmarshalJSON.
func (w *walker) selfDecoding(n *yamltext.Node, t reflect.Type) {
	decoder := reflect.New(t).Interface().(json.Unmarshaler) // fieldsOf has established it
	problem := "is not valid here"
	switch decoder.(type) {
	case *apiextensions.JSONSchemaPropsOrArray, *apiextensions.JSONSchemaPropsOrBool:
		// Decoding a large CRD's nested schemas would read the text again at every level.
		if n.Kind == yamltext.Map {
			was := w.lenient
			w.lenient = true
			w.structure(n, reflect.TypeFor[apiextensions.JSONSchemaProps]())
			w.lenient = was
			return
		}
	case *intstr.IntOrString:
		if n.Kind == yamltext.Int || n.Kind == yamltext.Float {
			w.integer(n, 32)
			return
		}
		problem = wrongType("integer,string", kindTypes[n.Kind])
	case *resource.Quantity:
		problem = "must be a quantity, such as 500m or 2Gi"
	case *meta.Time, *meta.MicroTime:
		problem = "must be a time in the form of RFC 3339"
	}
	// The decoder's own message would quote the value.
	if decoder.UnmarshalJSON(n.JSON()) != nil {
		w.report(problem)
	}
}

var knownFields sync.Map // reflect.Type to map[string]reflect.Type

// fieldsOf returns a struct's fields by their JSON names, or nil if it decodes itself.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if known, ok := knownFields.Load(t); ok {
		return known.(map[string]reflect.Type)
	}
	var fields map[string]reflect.Type
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		fields = make(map[string]reflect.Type, t.NumField())
		for f := range t.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name == "" && f.Anonymous {
				maps.Copy(fields, fieldsOf(f.Type))
			} else if name != "" && name != "-" {
				fields[name] = f.Type
			}
		}
	}
	knownFields.Store(t, fields)
	return fields
}
