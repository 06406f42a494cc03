package testcluster

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Faults is what a proxy does to the requests that pass it. Either may be nil.
type Faults struct {
	// Lag says how late the events of a watch arrive. All else passes at once, so a client's cache trails its writes.
	Lag func(watch *http.Request) time.Duration
	// Refuse returns the answer to a request that is not to reach the API server, or nil.
	Refuse func(*http.Request) *apierrors.StatusError
}

// Lagging starts a proxy on which every watch is late.
func (c *Cluster) Lagging(lag time.Duration) (endpoint Endpoint, stop func(), err error) {
	return c.Proxy(Faults{Lag: func(*http.Request) time.Duration { return lag }})
}

// Proxy starts a proxy to the API server on loopback.
func (c *Cluster) Proxy(faults Faults) (endpoint Endpoint, stop func(), err error) {
	target, err := url.Parse(c.Endpoint.URL)
	if err != nil {
		return Endpoint{}, nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.Endpoint.CA)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	proxy.FlushInterval = -1
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		if faults.Lag != nil && response.Request.URL.Query().Get("watch") == "true" {
			response.Body = delay(response.Body, faults.Lag(response.Request))
		}
		return nil
	}
	server := httptest.NewUnstartedServer(faults.refusing(proxy))
	server.EnableHTTP2 = true
	server.StartTLS()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Endpoint{URL: server.URL, CA: authority}, func() {
		server.CloseClientConnections()
		server.Close()
	}, nil
}

func (f Faults) refusing(next http.Handler) http.Handler {
	if f.Refuse == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		refusal := f.Refuse(request)
		if refusal == nil {
			next.ServeHTTP(w, request)
			return
		}
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	})
}

// delay shifts a stream in time without slowing it down.
func delay(source io.ReadCloser, lag time.Duration) io.ReadCloser {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 4096)
	go func() {
		defer close(chunks)
		defer source.Close()
		buffer := make([]byte, 32<<10)
		for {
			count, err := source.Read(buffer)
			chunks <- chunk{bytes.Clone(buffer[:count]), time.Now().Add(lag)}
			if err != nil {
				return
			}
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for next := range chunks {
			time.Sleep(time.Until(next.due))
			// Once the client has left, the rest is drained until its request's end closes the source.
			_, _ = writer.Write(next.data)
		}
	}()
	return reader
}
