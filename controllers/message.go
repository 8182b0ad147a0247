package controllers

import (
	"regexp"

	"renderplan.dev/renderplan/internal/base/fault"
)

// varying are the parts of a network error that differ from one try to the next, in the order in which they are replaced.
var varying = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// The local port is new each time, and a name may have several addresses.
	{regexp.MustCompile(`\b(?:read|write|readfrom|dial) (?:tcp|udp)[46]? [0-9a-fA-F.:\[\]>-]+:\d+: `), ""},
	// How a broken connection shows depends on what was being done at that moment.
	{regexp.MustCompile(`(?:(?:read|write|connect): )?(?:connection reset by peer|broken pipe)|use of closed network connection|` +
		`http: server closed idle connection|\b(?:unexpected )?EOF\b`), "the connection was closed"},
	{regexp.MustCompile(`net/http: HTTP/1.x transport connection broken: |readLoopPeekFailLocked: |stream ID \d+; |LastStreamID=\d+, `), ""},
	{regexp.MustCompile(`current time \S+ is`), "the current time is"},
	{regexp.MustCompile(`(?i)\b((?:request|trace|correlation)[ _-]?id\W{1,4})[\w:-]{8,}`), "${1}..."},
}

// failureMessage is the same for each retry of one fault, so that retries cause no status writes and no events.
func failureMessage(failure error) string {
	message := failure.Error()
	if fault.ReasonOf(failure).Recovery() == fault.Retry {
		for _, part := range varying {
			message = part.pattern.ReplaceAllString(message, part.replacement)
		}
	}
	return bound(message, maxMessageBytes)
}
