package yamltext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/kyaml/kio"
	sigsyaml "sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/limit"
)

// readAsKubectl splits text into documents and reads it as YAML 1.1, as kubectl and Argo CD do.
func readAsKubectl(text []byte) (*Node, error) {
	documents := k8syaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	document, err := documents.Read()
	if err != nil {
		return nil, err
	}
	if _, err := documents.Read(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more than one document")
	}
	data, err := sigsyaml.YAMLToJSONStrict(document)
	if err != nil {
		return nil, err
	}
	return FromJSON(data)
}

// readAsFlux reads text as kustomize does, and then each of the two things that kustomize can write of it.
func readAsFlux(text []byte) ([]*Node, error) {
	reader := kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true, DisableUnwrapping: true}
	nodes, err := reader.Read()
	if err != nil || len(nodes) != 1 {
		return nil, errors.Join(err, fmt.Errorf("%d documents", len(nodes)))
	}
	again, err := nodes[0].String()
	if err != nil {
		return nil, err
	}
	viaYAML, err := readAsKubectl([]byte(again))
	if err != nil {
		return nil, fmt.Errorf("%w in\n%s", err, again)
	}
	data, err := nodes[0].MarshalJSON()
	if err != nil {
		return nil, err
	}
	viaJSON, err := FromJSON(data)
	return []*Node{viaYAML, viaJSON}, err
}

// rounded returns n with the integers beyond 64 bits as the floats that the Go readers make of them.
func rounded(n *Node) *Node {
	c := n.Clone()
	var round func(*Node)
	round = func(n *Node) {
		_, signed := strconv.ParseInt(n.Value, 10, 64)
		_, unsigned := strconv.ParseUint(n.Value, 10, 64)
		if f, err := strconv.ParseFloat(n.Value, 64); n.Kind == Int && signed != nil && unsigned != nil && err == nil {
			n.Value = formatFloat(f)
		}
		for child := range n.children {
			round(child)
		}
	}
	round(c)
	return c
}

// checkEmit returns an error unless root, a map, is written so that every reader gets its value, and stably.
func checkEmit(root *Node) error {
	text, err := Emit(root, EmitOptions{})
	if err != nil {
		return err
	}
	if err := checkReaders(root, text); err != nil {
		return fmt.Errorf("%w\nfor the text\n%s\n%[2]q", err, text)
	}
	return nil
}

func checkReaders(root *Node, text []byte) error {
	if first, ok := writeChecked(root, EmitOptions{}); !ok {
		return fmt.Errorf("the rules chose a style that does not read back:\n%s", first)
	}
	direct, err := readAsKubectl(text)
	if err != nil {
		return fmt.Errorf("kubectl: %w", err)
	}
	second, err := readAsFlux(text)
	if err != nil {
		return fmt.Errorf("kustomize: %w", err)
	}
	for i, got := range append(second, direct) {
		if !Equal(rounded(got), rounded(root)) {
			return fmt.Errorf("reader %d got %s, want %s", i, got.JSON(), root.JSON())
		}
	}
	back, err := Parse(text, limit.Default())
	if err != nil {
		return err
	}
	if len(back) != 1 || !Equal(back[0], root) {
		return errors.New("parsing gives another value")
	}
	if again, err := Emit(back[0], EmitOptions{}); err != nil || !bytes.Equal(again, text) {
		return errors.Join(err, fmt.Errorf("a second Emit gives\n%s", again))
	}
	return nil
}
