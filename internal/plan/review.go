package plan

import "renderplan.dev/renderplan/internal/manifest/fieldpath"

func (p *Plan) parseReview(found *problems) {
	if p.Spec.Review == nil {
		return
	}
	for i, text := range p.Spec.Review.Ignore {
		path, err := fieldpath.Parse(text)
		found.check(spec.Child("review", "ignore").Index(i), text, err)
		p.Ignore = append(p.Ignore, path)
	}
}
