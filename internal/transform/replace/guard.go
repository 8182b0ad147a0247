package replace

import (
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// checkBefore refuses to look for text in a field that does not hold it plainly.
func (w *writer) checkBefore(s site) error {
	if len(s.Rest) == 0 && !w.target.partial() {
		return nil
	}
	switch {
	case w.encrypted && sensitive.Ciphertext(s.Node):
		return errEncrypted
	case sensitive.IsBase64(w.id, s.At):
		return errors.New("the field is base64, so a part of it cannot be replaced; replace the whole value, or keep the text under stringData or a ConfigMap's data")
	default:
		return nil
	}
}

var errEncrypted = errors.New("the object is encrypted with SOPS, and this edit would damage it or add plain text to it; edit it with sops, or reject it")

// checkAfter judges a field that has changed from before.
func (w *writer) checkAfter(s site, before *yamltext.Node) error {
	if w.encrypted {
		if sensitive.Ciphertext(before) || s.At.Under(sensitive.SOPSKey) || s.Created && !s.At.Under("metadata") ||
			sensitive.IsSecret(w.id, s.At) && !s.At.Under("metadata") {
			return errEncrypted
		}
		w.warn(w.target.at, "%s is encrypted with SOPS; after this edit it decrypts only where its MAC is not checked", w.id)
	}
	if sensitive.IsBase64(w.id, s.At) {
		if err := w.checkBase64(s, s.Node); err != nil {
			return err
		}
	}
	if w.value.secret && w.object.ID() != w.id {
		return errors.New("a Secret's value cannot become part of an object's identity, which messages and file names show")
	}
	if w.value.secret && !w.id.IsSecret() {
		w.warn(w.target.at, "a Secret's value is copied to %s %s, where it is published like any other value", w.id, s)
	}
	if w.value.base64 && w.id.IsSecret() && s.At.Under("stringData") {
		w.warn(w.target.at, "%s %s gets the source's base64, not its text; copy it to data instead", w.id, s)
	}
	if w.object.Hashed && sensitive.IsContent(s.At) {
		w.warn(w.target.at, "the content of %s changes after its name was hashed, so a new value rolls nothing out; set it in the generator instead", w.id)
	}
	return nil
}

func (w *writer) checkBase64(s site, n *yamltext.Node) error {
	if n.Kind == yamltext.Map {
		for _, f := range n.Fields {
			if err := w.checkBase64(s, f.Value); err != nil {
				return err
			}
		}
		return nil
	}
	decoded, err := base64.StdEncoding.DecodeString(n.Value)
	if err != nil || n.Kind != yamltext.String {
		return errors.New("the field must be base64 and the value is not; encode it, or write it to stringData or a ConfigMap's data")
	}
	// A word such as "prod" is valid base64 by accident.
	if w.id.IsSecret() && !w.value.base64 && !utf8.Valid(decoded) {
		w.warn(w.target.at, "%s %s is read as base64, and the value does not decode to text; write plain text to stringData", w.id, s)
	}
	return nil
}
