package ports

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestAnotherProcessGetsOtherPorts(t *testing.T) {
	addresses, err := Reserve(5)
	if err != nil {
		t.Fatal(err)
	}
	if os.Getenv("PORTS_CHILD") != "" {
		for _, address := range addresses {
			fmt.Println(address)
		}
		return
	}
	runtime.GC()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PORTS_CHILD=1")
	out, err := child.Output()
	if err != nil || strings.Count(string(out), "127.0.0.1:") != len(addresses) {
		t.Fatalf("the other process printed %q: %v", out, err)
	}
	for _, address := range addresses {
		if slices.Contains(strings.Fields(string(out)), address.String()) {
			t.Errorf("both processes were given %s", address)
		}
	}
}

func TestAPortWithAListenerIsPassedOver(t *testing.T) {
	taken := One(t)
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(taken))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	// The claim ends, as it does when a test process dies and leaves its program running.
	_ = held[len(held)-1].Close()
	if next := One(t); next == taken {
		t.Errorf("%s was given out again", taken)
	}
}
