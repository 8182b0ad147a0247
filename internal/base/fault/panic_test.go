package fault

import (
	"strings"
	"testing"
)

func TestRecoverNamesThePlaceAndNoSecret(t *testing.T) {
	var none []string
	for want, bug := range map[string]func(){
		"panic at fault/panic_test.go:":        func() { panic("password: hunter2") },
		"with length 0 at fault/panic_test.go": func() { t.Log(none[len(t.Name())]) },
	} {
		err := func() (err error) {
			defer Recover(&err)
			bug()
			return nil
		}()
		if ReasonOf(err) != InternalError || Deterministic(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an InternalError with %q", err, want)
		}
	}
}
