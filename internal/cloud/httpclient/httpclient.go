// Package httpclient makes the HTTP client that stores and catalogs share.
package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const (
	idleConnections = 1024
	// A small file and its headers fit in one system call.
	bufferSize = 32 << 10
)

// New returns a client fit for hundreds of parallel transfers. It trusts the
// system's certificate authorities, and those in the PEM file caFile if one is
// named. Its Transport is an *http.Transport of its own.
//
// Nothing limits a whole request's time, since a file may be of any size.
func New(caFile string) (*http.Client, error) {
	roots, err := Authorities(caFile)
	if err != nil {
		return nil, err
	}
	// HTTP/2 stays off: it would squeeze every transfer through one connection.
	return &http.Client{Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           dial,
		TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout:   15 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
		MaxIdleConns:          idleConnections,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       50 * time.Second,
		ReadBufferSize:        bufferSize,
		WriteBufferSize:       bufferSize,
		// A file stored with Content-Encoding: gzip must arrive as it is stored.
		DisableCompression: true,
	}}, nil
}

// Authorities returns the system's certificate authorities and those in a file. With no file it returns nil, which stands for the system's.
func Authorities(caFile string) (roots *x509.CertPool, err error) {
	if caFile == "" {
		return roots, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	if roots, err = x509.SystemCertPool(); err != nil {
		return nil, fmt.Errorf("read the system's certificates: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return roots, nil
}

// conn sends a body over plain HTTP in large writes. The standard 32 KiB would
// wake the server, and enter the kernel, 256 times for each part of a file.
type conn struct{ net.Conn }

type writeBuffer [256 << 10]byte

var writeBuffers = sync.Pool{New: func() any { return new(writeBuffer) }}

// inMemory is a body that can be written as it is, with no copy.
type inMemory interface {
	io.WriterTo
	Len() int
}

func (c conn) ReadFrom(body io.Reader) (int64, error) {
	// The transport limits each body to its Content-Length.
	if limited, ok := body.(*io.LimitedReader); ok {
		if whole, ok := limited.R.(inMemory); ok && int64(whole.Len()) == limited.N {
			return whole.WriteTo(c.Conn)
		}
	}
	buffer, _ := writeBuffers.Get().(*writeBuffer)
	defer writeBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 15 * time.Second, KeepAlive: 30 * time.Second}
	opened, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn{opened}, nil
}
