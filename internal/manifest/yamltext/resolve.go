package yamltext

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	decimalPattern     = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
	sexagesimalPattern = regexp.MustCompile(`^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$`)
)

func (k Kind) isNumber() bool { return k == Int || k == Float }

// resolve gives the kind and Value that kustomize reads in a bare scalar,
// except that a date stays a string and an integer of any size stays exact.
func resolve(bare string) (Kind, string) {
	switch bare {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE":
		return Bool, "true"
	case "false", "False", "FALSE":
		return Bool, "false"
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return Float, ".inf"
	case "-.inf", "-.Inf", "-.INF":
		return Float, "-.inf"
	case ".nan", ".NaN", ".NAN":
		return Float, ".nan"
	}
	if bare[0] == '.' {
		if f, err := strconv.ParseFloat(bare, 64); err == nil {
			return Float, formatFloat(f)
		}
	} else if startsNumber(bare) {
		if kind, value := resolveNumber(strings.ReplaceAll(bare, "_", "")); kind != String {
			return kind, value
		}
	}
	return String, bare
}

func startsNumber(s string) bool {
	return s != "" && (s[0] >= '0' && s[0] <= '9' || s[0] == '-' || s[0] == '+')
}

func resolveNumber(s string) (Kind, string) {
	if i, err := strconv.ParseInt(s, 0, 64); err == nil {
		return Int, strconv.FormatInt(i, 10)
	}
	if u, err := strconv.ParseUint(s, 0, 64); err == nil {
		return Int, strconv.FormatUint(u, 10)
	}
	if decimalPattern.MatchString(s) {
		f, err := strconv.ParseFloat(s, 64)
		switch digits := strings.TrimLeft(s, "+-"); {
		case err != nil:
			return String, ""
		case digits[0] != '0' && !strings.ContainsAny(digits, ".eE"):
			return Int, strings.TrimPrefix(s, "+")
		default:
			return Float, formatFloat(f)
		}
	}
	// The Go readers also take a sign after the prefix of a base.
	for _, radix := range []struct {
		prefix string
		base   int
	}{{"0b", 2}, {"0o", 8}} {
		if digits, ok := strings.CutPrefix(s, radix.prefix); ok {
			if i, err := strconv.ParseInt(digits, radix.base, 64); err == nil {
				return Int, strconv.FormatInt(i, 10)
			}
		}
	}
	return String, ""
}

// formatFloat writes a finite f as encoding/json does.
func formatFloat(f float64) string {
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e-0", "e-", 1)
}

// nonFinite reports whether n is an infinity or NaN, which YAML has and JSON lacks.
func (n *Node) nonFinite() bool {
	return n.Kind == Float && (n.Value == ".inf" || n.Value == "-.inf" || n.Value == ".nan")
}

// isOldBool reports whether s, bare, is a boolean in YAML 1.1 only.
func isOldBool(s string) bool {
	switch s {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return true
	}
	return false
}

func isDate(s string) bool {
	if len(s) < len("2006-1-2") || s[4] != '-' {
		return false
	}
	for _, layout := range []string{"2006-1-2", "2006-1-2T15:4:5Z07:00", "2006-1-2t15:4:5Z07:00", "2006-1-2 15:4:5"} {
		if _, err := time.Parse(layout, s); err == nil {
			return true
		}
	}
	return false
}

// bareIsString reports whether every reader takes s, written bare, for a string.
func bareIsString(s string) bool {
	if kind, _ := resolve(s); kind != String || isOldBool(s) || s == "<<" {
		return false
	}
	return !startsNumber(s) || !isDate(s) && !sexagesimalPattern.MatchString(s)
}
