package review

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// message is the default commit message.
func (s *Summary) message() string {
	var lead []string
	if s.AuthorName != "" || s.AuthorEmail != "" {
		lead = append(lead, "Source commit by "+s.author()+".")
	}
	lead = append(lead, s.Totals)
	if s.Held > 0 {
		lead = append(lead, heldSentence(s.Held))
	}
	message := s.Subject + "\n\n" + strings.Join(lead, "\n") + "\n"
	if listing := s.listing(); listing != "" {
		message += "\n" + listing
	}
	return message
}

func (s *Summary) author() string {
	if s.AuthorEmail == "" {
		return s.AuthorName
	}
	return strings.TrimSpace(s.AuthorName + " <" + s.AuthorEmail + ">")
}

var headings = map[string]string{"removed": "Removed from", "changed": "Changed in", "moved": "Moved to", "added": "Added to"}

// listing writes the sections. No line of it starts with text from the source.
func (s *Summary) listing() string {
	var paragraphs []string
	for _, section := range s.Sections {
		lines := []string{clip(headings[section.Action]+" "+placeName(section.Target, section.Directory), lineWidth-1) + ":"}
		for _, o := range section.Objects {
			lines = append(lines, o.lines()...)
		}
		if section.Omitted > 0 {
			lines = append(lines, "  … and "+plural(section.Omitted, "more object"))
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n")+"\n")
	}
	if s.Omitted > 0 {
		paragraphs = append(paragraphs, "… and "+plural(s.Omitted, "more object")+".\n")
	}
	return strings.Join(paragraphs, "\n")
}

// placeName adds the output directory to a target, as one source directory may be rendered into several.
func placeName(target, dir string) string {
	switch {
	case target == "" || target == dir:
		return dir
	case dir == ".":
		return target
	default:
		return target + " (into " + dir + ")"
	}
}

func (o Object) lines() []string {
	first := "  " + o.ID
	if o.Note != "" {
		first += " (" + o.Note + ")"
	}
	lines := []string{clip(first, lineWidth)}
	for _, f := range o.Fields {
		if line := fmt.Sprintf("    %s: %s -> %s", f.Path, f.Old, f.New); utf8.RuneCountInString(line) <= lineWidth {
			lines = append(lines, line)
		} else {
			lines = append(lines, "    "+f.Path+":", "      "+f.Old+" -> "+f.New)
		}
	}
	if o.Omitted > 0 {
		lines = append(lines, "    … and "+plural(o.Omitted, "more field"))
	}
	return lines
}
