package setters

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// imageSyntax captures the name, tag and digest of an image reference.
var imageSyntax = regexp.MustCompile(
	`^((?:(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d+/)?\w[\w.-]*(?:/[\w.-]+)*)(?::(\w[\w.+-]*))?(?:@(\w[\w.+-]*:[\w=-]+))?$`)

// An imagePolicy is Flux's marker: namespace:policy, and optionally :name, :tag or :digest.
type imagePolicy string

func (p imagePolicy) String() string { return string(p) }

func (p imagePolicy) split() (setter, part string) {
	if parts := strings.SplitN(string(p), ":", 3); len(parts) == 3 {
		return parts[0] + ":" + parts[1], parts[2]
	}
	return string(p), ""
}

func (p imagePolicy) names() []string {
	setter, _ := p.split()
	return []string{setter}
}

func (p imagePolicy) value(f field, supplied map[string]string, _ limit.Limits) (*yamltext.Node, error) {
	if !f.node.IsScalar() {
		return nil, errors.New("the marker is on a list; put it on the line of one element")
	}
	setter, part := p.split()
	text, err := imagePart(supplied[setter], part)
	if err != nil {
		return nil, err
	}
	// As a number, the tag 1.10 would name the image 1.1.
	if value := typed(f.node, text); value.Value == text || text == f.node.Spelling() {
		return value, nil
	}
	return yamltext.NewString(text), nil
}

func imagePart(reference, part string) (string, error) {
	parts := imageSyntax.FindStringSubmatch(reference)
	if parts == nil {
		return "", errors.New("the value is not an image reference such as registry.example.com/app:1.2.3")
	}
	text, known := map[string]string{"": parts[0], "name": parts[1], "tag": parts[2], "digest": parts[3]}[part]
	switch {
	case !known:
		return "", fmt.Errorf("the marker ends in :%s; write :name, :tag, :digest or nothing", part)
	case text == "":
		return "", fmt.Errorf("the marker needs a %s and the value has none; give the whole image reference, as name:tag or name:tag@digest", part)
	default:
		return text, nil
	}
}
