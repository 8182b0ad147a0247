package sensitive

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// sopsMAC matches the message authentication code that SOPS leaves in each of its formats: YAML, JSON (and binary), dotenv and INI.
var sopsMAC = regexp.MustCompile(`(?m)(?:^|[\s{,"']|sops_)mac["']?\s*[:=]\s*["']?ENC\[AES256_GCM,data:`)

// IsSOPSFile reports whether SOPS wrote text, in any of its formats.
func IsSOPSFile(text []byte) bool {
	return bytes.Contains(text, []byte("ENC[AES256_GCM,")) && bytes.Contains(text, []byte(SOPSKey)) && sopsMAC.Match(text)
}

// FluxDecrypts reports whether Flux takes a value of a Secret's data for a SOPS file. It looks for the
// very bytes that SOPS writes, and so misses a file that was minified or saved in another encoding.
func FluxDecrypts(value []byte) bool {
	return IsSOPSFile(value) && slices.ContainsFunc([]string{`mac: ENC[`, `"mac": "ENC[`, `sops_mac=ENC[`, `[sops]`}, func(marker string) bool {
		return bytes.Contains(value, []byte(marker))
	})
}

// IsEncryptedValue reports whether text has the form in which SOPS writes one value.
func IsEncryptedValue(text string) bool {
	return strings.HasPrefix(text, "ENC[") && strings.HasSuffix(text, "]")
}

// FullyEncrypted reports whether a SOPS file has no value in plain text, as it would after an edit without SOPS.
// Values that SOPS was told to leave do not count: a file with a rule for that, other than a suffix, is taken
// on trust if the rule has matched anything. SOPS does not complain if it has not, as when a rule for Secrets meets a values file.
func FullyEncrypted(text []byte) bool {
	docs, err := yamltext.ParseObject(text, limit.Default())
	if err != nil || len(docs) == 0 || !Encrypted(docs[0]) {
		docs = []*yamltext.Node{assignments(string(text))}
	}
	rules := []string{"encrypted_regex", "unencrypted_regex", "encrypted_suffix", "encrypted_comment_regex", "unencrypted_comment_regex"}
	hasRule := slices.ContainsFunc(rules, func(rule string) bool { return docs[0].Text(SOPSKey, rule) != "" })
	suffix := cmp.Or(docs[0].Text(SOPSKey, "unencrypted_suffix"), "_unencrypted")
	for _, doc := range docs {
		doc.Delete(SOPSKey)
	}
	return hasRule && slices.ContainsFunc(docs, Ciphertext) || !slices.ContainsFunc(docs, func(doc *yamltext.Node) bool { return hasPlaintext(doc, suffix) })
}

func hasPlaintext(n *yamltext.Node, unencryptedSuffix string) bool {
	return n.Value != "" && !IsEncryptedValue(n.Value) ||
		slices.ContainsFunc(n.Items, func(item *yamltext.Node) bool { return hasPlaintext(item, unencryptedSuffix) }) ||
		slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool {
			return !strings.HasSuffix(f.Key.Value, unencryptedSuffix) && hasPlaintext(f.Value, unencryptedSuffix)
		})
}

// assignments reads a dotenv or INI file into the shape that SOPS gives a YAML file. A line of no known form becomes a value.
func assignments(text string) *yamltext.Node {
	root := &yamltext.Node{Kind: yamltext.Map}
	add := func(to *yamltext.Node, key string, value *yamltext.Node) *yamltext.Node {
		to.Fields = append(to.Fields, yamltext.Field{Key: yamltext.NewString(key), Value: value})
		return value
	}
	metadata, section := add(root, SOPSKey, &yamltext.Node{Kind: yamltext.Map}), root
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line == "[sops]":
			section = metadata
		case line[0] == '[' && strings.HasSuffix(line, "]") && !assigns:
			section = add(root, strings.Trim(line, "[]"), &yamltext.Node{Kind: yamltext.Map})
		case !assigns:
			add(section, "", yamltext.NewString(line))
		case strings.HasPrefix(key, "sops_"):
			add(metadata, strings.TrimPrefix(key, "sops_"), yamltext.NewString(value))
		default:
			add(section, key, yamltext.NewString(value))
		}
	}
	return root
}
