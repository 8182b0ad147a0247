package controllers

import (
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
)

func TestRetriesOfOneFaultHaveOneMessage(t *testing.T) {
	for want, tries := range map[string][]string{
		"the connection was closed": {
			"read tcp 10.0.0.5:41234->10.0.0.9:443: read: connection reset by peer",
			"write tcp [2001:db8::5]:50110->[2001:db8::9]:443: write: broken pipe",
			"net/http: HTTP/1.x transport connection broken: unexpected EOF",
			"EOF",
		},
		"connect: connection refused":                       {"dial tcp 10.0.0.8:443: connect: connection refused", "dial tcp 10.0.0.9:443: connect: connection refused"},
		"dial tcp: lookup git on 10.0.0.10:53: i/o timeout": {"dial tcp: lookup git on 10.0.0.10:53: read udp 10.0.0.5:3301->10.0.0.10:53: i/o timeout"},
		"stream error: INTERNAL_ERROR":                      {"stream error: stream ID 7; INTERNAL_ERROR"},
		"the current time is after 2020-01-01T00:00:00Z":    {"current time 2026-03-04T05:06:07Z is after 2020-01-01T00:00:00Z"},
		"502 Bad Gateway (Request ID: ...)":                 {"502 Bad Gateway (Request ID: 01HV3K9Z-77AB)"},
	} {
		for _, try := range tries {
			if got := failureMessage(fault.New(fault.GitOperationFailed, "listing http://git:3000/a: %s", try)); got != "listing http://git:3000/a: "+want {
				t.Errorf("%q became %q, want %q", try, got, want)
			}
		}
	}
	if got := failureMessage(fault.New(fault.BuildFailed, "a.json: unexpected EOF")); got != "a.json: unexpected EOF" {
		t.Errorf("a build's error became %q", got)
	}
}
