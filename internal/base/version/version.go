// Package version tells which renderer this is.
package version

import (
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
)

// Version is set by the linker in a release build.
var Version string

// String is the version for people and for the Renderer-Version trailer.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// release matches a tag or a commit, which name the code. Any other stamp, such as "dev", may be on many builds.
var release = regexp.MustCompile(`^(v\d.*|[0-9a-f]{7,})$`)

// Build differs between any two binaries that might render differently. Where
// the version does not name the code, the executable's size and time stand in.
var Build = sync.OnceValue(func() string {
	v := String()
	if release.MatchString(v) && !strings.Contains(v, "dirty") {
		return v
	}
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			return fmt.Sprint(v, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprint(v, os.Getpid())
})
