// Package hive is a Hive metastore of version 2.3 or later, reached by plain Thrift.
package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const defaultPort = "9083"

type hiveCatalog struct {
	servers *servers
	user    string
	// warehouse, if set, is where new databases go.
	warehouse string
	locks     bool
	// hiveEngine makes tables readable by Hive itself, unless their own property says otherwise.
	hiveEngine bool
	// longestValue is the size past which a parameter is left out.
	longestValue int
}

// Open reads the properties and makes no connection.
func Open(_ context.Context, props map[string]string) (catalog.Catalog, error) {
	addresses, err := parseURIs(props["uri"])
	if err != nil {
		return nil, fmt.Errorf("hive catalog: %w", err)
	}
	p := &remote.Properties{Values: props}
	for _, key := range []string{"hive.kerberos-authentication", "hive.metastore.sasl.enabled", "hive.metastore.use.SSL"} {
		if p.Bool(key, false) {
			return nil, fmt.Errorf("hive catalog: %s is %w: icemirror speaks plain Thrift, with no Kerberos, SASL or TLS; "+
				"use the metastore's Iceberg REST endpoint if it has one", key, catalog.ErrUnsupported)
		}
	}
	user, group, _ := strings.Cut(props["ugi"], ":")
	idle := make(chan *connection, idleConnections)
	c := &hiveCatalog{
		servers:    &servers{addresses: addresses, user: user, groups: strings.Fields(group), idle: idle},
		user:       cmp.Or(user, defaultUser),
		warehouse:  props["warehouse"],
		locks:      p.Bool("iceberg.engine.hive.lock-enabled", true),
		hiveEngine: p.Bool("iceberg.engine.hive.enabled", false),
	}
	if err := p.Err(); err != nil {
		return nil, fmt.Errorf("hive catalog: %w", err)
	}
	const sizeKey = "iceberg.hive.table-property-max-size"
	c.longestValue, err = strconv.Atoi(cmp.Or(props[sizeKey], strconv.Itoa(defaultLongestValue)))
	if err != nil || c.longestValue < 0 {
		return nil, fmt.Errorf("hive catalog: %s is %q; give 0 or a greater whole number", sizeKey, props[sizeKey])
	}
	return c, nil
}

func parseURIs(list string) ([]string, error) {
	var addresses []string
	for text := range strings.SplitSeq(list, ",") {
		parsed, err := url.Parse(strings.TrimSpace(text))
		if err != nil || parsed.Scheme != "thrift" || parsed.Hostname() == "" || strings.Contains(text, "@") {
			return nil, errors.New("uri must be thrift://host:port, or several such with commas between")
		}
		addresses = append(addresses, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort)))
	}
	return addresses, nil
}

// Conditional is false without locks, because a server that is too old to check
// the expected pointer ignores it and says nothing.
func (c *hiveCatalog) Conditional(context.Context) (bool, error) { return c.locks, nil }

func (c *hiveCatalog) Close() error { return c.servers.Close() }
