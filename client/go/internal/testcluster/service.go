package testcluster

import (
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// endpointLag is how late a Service learns that a backend is ready, or no longer.
const endpointLag = 300 * time.Millisecond

// Service stands in for a Kubernetes Service on loopback. A new connection goes to a ready backend, and stays there.
type Service struct {
	Address string

	mutex       sync.Mutex
	probes      map[string]func() error
	ready       []string
	isCut       bool
	connections map[net.Conn]bool
}

// StartService listens until ctx ends.
func StartService(ctx context.Context) (*Service, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	s := &Service{Address: listener.Addr().String(), probes: map[string]func() error{}, connections: map[net.Conn]bool{}}
	go wait.UntilWithContext(ctx, func(context.Context) { s.probe() }, endpointLag)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go s.forward(connection)
		}
	}()
	return s, nil
}

// Add gives it a backend, which is ready while its probe returns nil.
func (s *Service) Add(address string, probe func() error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.probes[address] = probe
}

// Cut ends all connections and refuses new ones, or lets them through again.
func (s *Service) Cut(isCut bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isCut = isCut; isCut {
		for connection := range s.connections {
			connection.Close()
		}
	}
}

// Ready counts the backends that get new connections.
func (s *Service) Ready() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.ready)
}

func (s *Service) probe() {
	s.mutex.Lock()
	probes := maps.Clone(s.probes)
	s.mutex.Unlock()
	maps.DeleteFunc(probes, func(_ string, probe func() error) bool { return probe() != nil })
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ready = slices.Collect(maps.Keys(probes))
}

func (s *Service) pick(connection net.Conn) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isCut || len(s.ready) == 0 {
		return ""
	}
	s.connections[connection] = true
	return s.ready[rand.N(len(s.ready))]
}

func (s *Service) forward(caller net.Conn) {
	defer caller.Close()
	address := s.pick(caller)
	if address == "" {
		return
	}
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.connections, caller)
	}()
	backend, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	// Either side's end, for whatever reason, ends the other.
	go func() {
		defer backend.Close()
		_, _ = io.Copy(backend, caller)
	}()
	_, _ = io.Copy(caller, backend)
}
