package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

type object = unstructured.Unstructured

var separator = regexp.MustCompile(`(?m)^---\n`)

// decode reads a stream as kubectl does.
func decode(stream []byte) (objects []*object, err error) {
	for _, text := range separator.Split(string(stream), -1) {
		o := &object{}
		if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
			return nil, err
		}
		if o.Object != nil {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// sameObjects fails unless two streams have the same objects, in any order, and returns their number.
// adjust, if it is not nil, removes from each what the two are meant to differ in.
func sameObjects(ours, theirs []byte, adjust func(*object)) (int, error) {
	var sides [2][]string
	for i, stream := range [][]byte{ours, theirs} {
		objects, err := decode(stream)
		if err != nil {
			return 0, err
		}
		for _, o := range objects {
			if adjust != nil {
				adjust(o)
			}
			text, err := json.Marshal(o.Object)
			if err != nil {
				return 0, err
			}
			sides[i] = append(sides[i], string(text))
		}
		slices.Sort(sides[i])
	}
	if len(sides[0]) != len(sides[1]) || len(sides[0]) == 0 {
		return 0, fmt.Errorf("renderplan gives %d objects, and the baseline %d", len(sides[0]), len(sides[1]))
	}
	for i, text := range sides[0] {
		if text != sides[1][i] {
			return 0, fmt.Errorf("renderplan gives\n%.4000s\nand the baseline\n%.4000s", text, sides[1][i])
		}
	}
	return len(sides[0]), nil
}
