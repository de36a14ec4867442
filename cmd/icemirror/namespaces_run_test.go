//go:build unix

package main

import (
	"path/filepath"
	"testing"
)

func TestRunKeepsNamespacesUpToDate(t *testing.T) {
	l := newLakehouse(t)
	l.addTables(ordersTable)
	l.configure(salesAsDR, "interval: 20ms")
	r := startRunUntilTheEnd(t, filepath.Join(l.folder, "icemirror.yaml"))
	r.awaitPublish()
	setNamespace(t, l.source.Catalog, "sales.later", properties{"owner": "bi"})
	r.await("namespace", func() bool { return namespaceOf(t, l.destination.Catalog, "dr.later")["owner"] == "bi" })
}
