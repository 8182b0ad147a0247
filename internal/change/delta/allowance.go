package delta

import "renderplan.dev/renderplan/internal/base/fault"

// documentBytes is about what an Object takes beside its text.
const documentBytes = 256

// An allowance bounds the memory for published files. Whoever can push to the
// output chooses them, and one small pack can hold any number of copies of a large one.
type allowance struct{ used, outputBytes int64 }

// take allows twice the limit on the output, so that there is room for the Objects of a render at that limit.
func (a *allowance) take(size int) error {
	if a.used += int64(size); a.used/2 > a.outputBytes {
		return fault.New(fault.LimitExceeded,
			"the published files that would change hold far more than %d bytes (--max-output-size); revert the edit that made them so large", a.outputBytes)
	}
	return nil
}
