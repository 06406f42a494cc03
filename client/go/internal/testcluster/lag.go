package testcluster

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"
)

// Lagging starts a proxy to the API server on loopback. Watch events pass it late by lag, and all else at once, so a
// client's cache trails its own writes.
func (c *Cluster) Lagging(lag time.Duration) (endpoint Endpoint, stop func(), err error) {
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
		if response.Request.URL.Query().Get("watch") == "true" {
			response.Body = delay(response.Body, lag)
		}
		return nil
	}
	server := httptest.NewUnstartedServer(proxy)
	server.EnableHTTP2 = true
	server.StartTLS()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Endpoint{URL: server.URL, CA: authority}, func() {
		server.CloseClientConnections()
		server.Close()
	}, nil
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
