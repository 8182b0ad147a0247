// Package faults breaks the whole product on purpose: the built binary, against
// a real API server, real Git and a registry. Each test proves that its fault
// struck, and ends with an audit of every push that the output ever took.
//
// RENDERPLAN_SOAK=1 makes 100 kills and 1,000 runs in place of a few.
// RENDERPLAN_SEED chooses other random points. The tests read /proc, so they need Linux.
package faults
