// Package limit states how much one plan may ask of the process.
package limit

import "time"

// Limits bound the input and the cost of a run. Each has a flag, which an
// error of the reason fault.LimitExceeded names.
type Limits struct {
	FetchBytes   int64         // --max-fetch-size: one fetch from Git, a registry or a web server
	FileBytes    int64         // --max-file-size: one file that a build reads
	AliasNodes   int           // --max-alias-nodes: nodes that aliases add to one file
	Nesting      int           // --max-nesting: depth of one YAML document
	Objects      int           // --max-objects: objects of one target
	OutputBytes  int64         // --max-output-size: all files of one plan
	BuildTime    time.Duration // --max-build-time: one target's build
	WorkerMemory int64         // --max-worker-memory: one worker process
}

// Default is well above what real repositories bring.
func Default() Limits {
	return Limits{
		FetchBytes:   1 << 30,
		FileBytes:    32 << 20,
		AliasNodes:   200_000,
		Nesting:      200,
		Objects:      5_000,
		OutputBytes:  512 << 20,
		BuildTime:    5 * time.Minute,
		WorkerMemory: 2 << 30,
	}
}
