package fault

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestOnePartThatMayPassMakesAnErrorNotDeterministic(t *testing.T) {
	broken, outage := New(BuildFailed, "broken: %w", errors.New("no such file")), New(GitOperationFailed, "502")
	for err, want := range map[error]bool{
		broken: true,
		errors.Join(broken, fmt.Errorf("target a: %w", New(DeletionsHeld, "held"))): true,
		outage:                      false,
		errors.New("no reason"):     false,
		errors.Join(broken, outage): false,
		fmt.Errorf("target a: %w", errors.Join(broken, outage)): false,
		New(InvalidTarget, "cannot list: %w", outage):           false,
		Default(InvalidTarget, context.Canceled):                false,
	} {
		if Deterministic(err) != want {
			t.Errorf("%q: want %t", err, want)
		}
	}
}
