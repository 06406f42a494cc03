package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// The ports lie below those that the kernel gives to outgoing connections. One of those could take a port before its
// program listens, or while that program restarts.
const (
	firstPort = 12000
	portCount = 18000
)

var (
	// Test binaries run side by side, so each starts somewhere else.
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreeAddresses finds loopback addresses, as HOST:PORT, on which nothing listens. It gives none twice.
func FreeAddresses(count int) ([]string, error) {
	var addresses []string
	for len(addresses) < count {
		tried := portsTried.Add(1)
		if tried > portCount {
			return nil, fmt.Errorf("no port from %d to %d is free", firstPort, firstPort+portCount-1)
		}
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+tried)%portCount)
		if listener, err := net.Listen("tcp", address); err == nil {
			defer listener.Close()
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}
