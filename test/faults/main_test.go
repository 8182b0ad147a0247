//go:build linux

package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"

	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/services"
)

// shared is the one API server, if a test has asked for it.
var shared *cluster.Cluster

var startShared = sync.OnceValue(func() (err error) {
	if shared, err = cluster.Start(); err != nil {
		return err
	}
	return shared.Install(context.Background())
})

func TestMain(m *testing.M) {
	status := m.Run()
	if shared != nil {
		if err := shared.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

func needCluster(t *testing.T) {
	t.Helper()
	services.Path(t, services.KubeAPIServer)
	services.Path(t, services.Etcd)
	must(t, startShared())
}

// scale chooses between the size of the default run and that of the soak.
func scale(short, long int) int {
	if os.Getenv("RENDERPLAN_SOAK") == "1" {
		return long
	}
	return short
}

func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("RENDERPLAN_SEED"), "1"), 10, 64)
	must(t, err)
	t.Logf("RENDERPLAN_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// await waits until done is true.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	cluster.Eventually(t, func() error {
		if done() {
			return nil
		}
		return errors.New("waiting for " + what)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
