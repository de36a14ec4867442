package rest

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
)

const (
	delegationHeader  = "X-Iceberg-Access-Delegation"
	vendedCredentials = "vended-credentials"
)

// delegation is the header that asks for storage credentials. A server mints some each time
// that it sees the header, so by default it goes only with a request for them.
type delegation struct {
	// value is empty if the header is never to be sent.
	value string
	// always is set if the header is configured, or once the server has demanded it.
	always atomic.Bool
}

// delegated sends a request with the header or without, and once more the other way if the server refuses it for that.
func (c *client) delegated(ctx context.Context, r request) (response, error) {
	if c.delegation.value == "" || r.header.Get(delegationHeader) != "" {
		return c.authenticated(ctx, r)
	}
	always := c.delegation.always.Load()
	first := r
	if always {
		first = c.delegation.addTo(r)
	}
	reply, err := c.authenticated(ctx, first)
	// BigLake demands the header on every table call. Polaris refuses it to a user who may not read data.
	if !always && demandsDelegation(err) {
		c.delegation.always.Store(true)
		return c.authenticated(ctx, c.delegation.addTo(r))
	}
	if !always || !refusesDelegation(err) {
		return reply, err
	}
	plain, plainErr := c.authenticated(ctx, r)
	if demandsDelegation(plainErr) {
		return reply, err
	}
	if plainErr == nil {
		c.delegation.always.Store(false)
	}
	return plain, plainErr
}

func (d *delegation) addTo(r request) request {
	header := http.Header{delegationHeader: {d.value}}
	maps.Copy(header, r.header)
	r.header = header
	return r
}

func demandsDelegation(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.protocolStatus() == http.StatusBadRequest &&
		strings.Contains(strings.ToLower(r.message), strings.ToLower(delegationHeader))
}

func refusesDelegation(err error) bool {
	return answered(err, http.StatusBadRequest, http.StatusForbidden)
}
