package helm

import "strings"

// A Template is a file of a chart.
type Template struct {
	Chart Ref
	// Name is as Helm gives it, such as shop/templates/cart.yaml.
	Name string
}

// TemplateOfEachLine returns, for each line of Text, the template that gave it.
func (o *Output) TemplateOfEachLine() []Template {
	var templates []Template
	for _, d := range o.documents {
		for range strings.Count(d.text, "\n") {
			templates = append(templates, Template{Chart: o.chart, Name: d.template})
		}
	}
	return templates
}
