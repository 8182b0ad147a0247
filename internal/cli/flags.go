package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/engine"
)

// engineFlags are on every command that renders.
type engineFlags struct {
	options engine.Options
	noCache bool
}

func (f *engineFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	cmd.PreRunE = f.checkLimits
	f.options = engine.Options{CacheBytes: 2 << 30, Limits: limit.Default()}
	o, l := &f.options, &f.options.Limits
	flags.StringVar(&o.CacheDir, "cache-dir", "", "directory of the cache (default: renderplan in the user's cache directory)")
	flags.Var((*size)(&o.CacheBytes), "cache-size", "bound on the size of the cache")
	flags.BoolVar(&f.noCache, "no-cache", false, "neither read nor write the cache")
	flags.IntVar(&o.Workers, "workers", 0, "number of builds at once (default: one for each core)")
	flags.StringSliceVar(&o.AllowedHosts, "allowed-hosts", nil, "confine every URL to these hosts: host, host:port or *.domain (default: any)")
	flags.Var((*size)(&l.FetchBytes), "max-fetch-size", "limit on one fetch")
	flags.Var((*size)(&l.FileBytes), "max-file-size", "limit on one file that a build reads")
	flags.IntVar(&l.AliasNodes, "max-alias-nodes", l.AliasNodes, "limit on the YAML nodes that aliases add to one file")
	flags.IntVar(&l.Nesting, "max-nesting", l.Nesting, "limit on the depth of a YAML document")
	flags.IntVar(&l.Objects, "max-objects", l.Objects, "limit on the objects of one target")
	flags.Var((*size)(&l.OutputBytes), "max-output-size", "limit on one plan's output")
	flags.DurationVar(&l.BuildTime, "max-build-time", l.BuildTime, "limit on one target's build")
	flags.Var((*size)(&l.WorkerMemory), "max-worker-memory", "limit on one worker's memory")
}

// checkLimits refuses a number as the parser refuses a size: as a mistake in the command line, before anything runs.
func (f *engineFlags) checkLimits(cmd *cobra.Command, _ []string) error {
	l := f.options.Limits
	for _, flag := range []struct {
		name  string
		valid bool
	}{
		{"workers", f.options.Workers >= 0}, // Zero is the default.
		{"max-alias-nodes", l.AliasNodes > 0}, {"max-nesting", l.Nesting > 0}, {"max-objects", l.Objects > 0}, {"max-build-time", l.BuildTime > 0},
	} {
		if !flag.valid {
			return cmd.FlagErrorFunc()(cmd, fmt.Errorf("--%s must be above zero", flag.name))
		}
	}
	return nil
}

// start returns the engine that the flags describe. user is false for the controller.
func (f *engineFlags) start(user bool) *engine.Engine {
	o := f.options
	o.User = user
	if f.noCache {
		o.CacheDir = ""
	} else if dir, err := os.UserCacheDir(); o.CacheDir == "" && err == nil {
		o.CacheDir = filepath.Join(dir, "renderplan")
	}
	return engine.New(o)
}

// A size is a number of bytes, written as Kubernetes writes one.
type size int64

func (s *size) String() string { return resource.NewQuantity(int64(*s), resource.BinarySI).String() }

func (*size) Type() string { return "size" }

func (s *size) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	// 512m would be half a byte.
	if err != nil || quantity.Sign() <= 0 || quantity.MilliValue()%1000 != 0 {
		return fmt.Errorf("%q is not a size such as 512Mi or 2Gi", text)
	}
	*s = size(quantity.Value())
	return nil
}
