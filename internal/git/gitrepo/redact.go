package gitrepo

import (
	"strings"
	"unicode"
)

// A redacted error is one line, without the credentials that a server repeats.
type redacted struct {
	err     error
	secrets []string
}

func (r redacted) Unwrap() error { return r.err }

func (r redacted) Error() string {
	text := r.err.Error()
	for _, secret := range r.secrets {
		// Hiding a few letters wherever they occur would give them away.
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	// go-git's errors quote the server at any length.
	return strings.TrimPrefix(quoted(text), ": ")
}

// maxMessageBytes bounds what is kept of a server's message.
const maxMessageBytes = 2048

// A serverMessage collects the beginning of what a server says to people.
type serverMessage struct{ text []byte }

func (w *serverMessage) Write(p []byte) (int, error) {
	w.text = append(w.text, p[:min(len(p), maxMessageBytes-len(w.text))]...)
	return len(p), nil
}

func (w *serverMessage) suffix() string { return quoted(string(w.text)) }

// quoted returns the beginning of a text on one line after a colon, or nothing.
func quoted(text string) string {
	fields := strings.FieldsFunc(strings.ToValidUTF8(text[:min(len(text), maxMessageBytes)], ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	if len(fields) == 0 {
		return ""
	}
	if len(text) >= maxMessageBytes {
		// Part of a credential would escape redaction.
		fields[len(fields)-1] = "..."
	}
	return ": " + strings.Join(fields, " ")
}
