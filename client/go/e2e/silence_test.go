package e2e

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// silenceable swallows what is written to it once it is silent, as a connection to a lost node does.
type silenceable struct {
	io.Writer
	isSilent func() bool
}

func (s silenceable) Write(data []byte) (int, error) {
	if s.isSilent() {
		return len(data), nil
	}
	return s.Writer.Write(data)
}

// relayToPlanner passes connections on. Those from before the era last changed are silent.
func relayToPlanner(listener net.Listener, era *atomic.Int32) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		planner, err := net.Dial("unix", product.socket)
		if err != nil {
			caller.Close()
			continue
		}
		own := era.Load()
		for from, to := range map[net.Conn]net.Conn{caller: planner, planner: caller} {
			go func() {
				_, _ = io.Copy(silenceable{to, func() bool { return era.Load() != own }}, from)
				to.Close()
			}()
		}
	}
}

func TestAdmissionsOutliveASilentConnection(t *testing.T) {
	skipOrFail(t, lacking)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var era atomic.Int32
	go relayToPlanner(listener, &era)
	s := beginWithTwo(t, mode{flag: "--planner=dns:///" + listener.Addr().String(), values: "webhook.timeoutSeconds=3"})
	defer func() { s.must(product.stopControllers()) }()
	s.apply(logSidecarSet("log:1"))
	admit := func() error { _, err := tryPod(s.namespace, barePod("web")); return err }
	s.must(admit())
	era.Add(1)
	s.refused(admit(), "podplan cannot inject")
	s.eventually(admit)
}
