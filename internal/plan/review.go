package plan

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
)

func (p *Plan) parseReview() field.ErrorList {
	if p.Spec.Review == nil {
		return nil
	}
	var found problems
	for i, text := range p.Spec.Review.Ignore {
		path, err := fieldpath.Parse(text)
		found.check(spec.Child("review", "ignore").Index(i), text, err)
		p.Ignore = append(p.Ignore, path)
	}
	return found.ErrorList
}
