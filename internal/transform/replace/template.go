package replace

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var reference = regexp.MustCompile(`\$(?:\$|\d+|\{\w+\}|\w+)?`)

// template rewrites text for regexp's Expand, which reads $1x as a group called
// "1x" and puts nothing for a group that it does not know. Here a number ends at
// its last digit, and any other dollar sign is text, as in Flux's ${var}.
func template(text string, regex *regexp.Regexp) (expanded string, err error) {
	expanded = reference.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.Trim(found[1:], "{}")
		switch {
		case name == "$":
			return found
		case name != "" && strings.Trim(name, "0123456789") == "":
			number, tooLarge := strconv.Atoi(name)
			if tooLarge != nil || number > regex.NumSubexp() {
				err = fmt.Errorf("the value uses the group $%s, but the expression has %d; write ${1}0 for a digit after a group, and $$ for a dollar sign", name, regex.NumSubexp())
			}
			return "${" + strconv.Itoa(number) + "}"
		case regex.SubexpIndex(name) >= 0:
			return "${" + name + "}"
		default:
			return "$" + found
		}
	})
	return expanded, err
}
