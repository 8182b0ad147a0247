package restyle

import (
	"strings"
	"testing"
)

func TestAChangedValueIsRefused(t *testing.T) {
	before := parse(t, "data: {a: 1, pin: hunter2}")
	if err := checkUnchanged(before, parse(t, "data: {pin: 'hunter2', a: 1.0}")); err != nil {
		t.Errorf("style alone: %v", err)
	}
	err := checkUnchanged(before, parse(t, "data: {a: 1, pin: hunter3}"))
	if err == nil || !strings.Contains(err.Error(), "data.pin") || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
}
