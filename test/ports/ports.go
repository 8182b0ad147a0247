// Package ports reserves ports of loopback for programs that a test starts and must tell where to listen.
//
// A port that was found by listening on port 0 is free only for a moment: the kernel can give it to
// any listener or outgoing connection before the program binds it. These ports lie below the range
// that Linux, macOS and Windows give out by default. Test processes keep each other off a port by
// holding the UDP port of the same number, which is released when the process ends.
package ports

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"
)

const first, last = 20000, 29999

var (
	mu sync.Mutex
	// held keeps the sockets from being closed by the garbage collector.
	held []*net.UDPConn
)

// Reserve returns n addresses that nothing listens on, and that are the caller's until this process ends.
func Reserve(n int) ([]netip.AddrPort, error) {
	mu.Lock()
	defer mu.Unlock()
	var addresses []netip.AddrPort
	for port := uint16(first); len(addresses) < n; port++ {
		if port > last {
			return nil, errors.New("too few ports of loopback are free")
		}
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
		claim, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
		if err != nil {
			continue
		}
		held = append(held, claim)
		// A program that an ended test process left behind may still listen there.
		if listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address)); err == nil && listener.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// One is Reserve for a test that needs one address.
func One(t testing.TB) netip.AddrPort {
	t.Helper()
	addresses, err := Reserve(1)
	if err != nil {
		t.Fatal(err)
	}
	return addresses[0]
}
