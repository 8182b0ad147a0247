// Package argocd compares renderplan with Argo CD's own repo-server and ApplicationSet
// controller, which listen only on loopback. No application controller runs.
package argocd

import (
	"net"
	"testing"

	"renderplan.dev/renderplan/test/cluster"
)

const loopback = "127.0.0.1"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func port(t testing.TB, address string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	must(t, err)
	return port
}

// serve runs a program until the test ends, and returns once it listens on the address.
func serve(t testing.TB, address string, env []string, program string, args ...string) {
	t.Helper()
	cluster.Run(t, env, program, args...)
	cluster.Eventually(t, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
