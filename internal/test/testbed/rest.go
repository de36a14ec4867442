//go:build interop

package testbed

import (
	"path/filepath"
	"testing"
)

// REST starts Iceberg Java's reference REST server over a JdbcCatalog, and returns its catalog
// properties. It can reach local files only, and does not register with overwrite.
func REST(t testing.TB, warehouse string) map[string]string {
	t.Helper()
	return RESTRelease(t, warehouse, IcebergVersion)
}

// RESTRelease is REST with another release of Iceberg Java.
func RESTRelease(t testing.TB, warehouse, version string) map[string]string {
	t.Helper()
	classPath := ClassPath(t,
		"org.apache.iceberg:iceberg-core:"+version,
		"org.apache.iceberg:iceberg-core:"+version+":tests",
		"org.apache.httpcomponents:httpcore:4.4.16",
		"org.eclipse.jetty.ee10:jetty-ee10-servlet:12.0.25",
		"org.xerial:sqlite-jdbc:3.50.3.0")
	dir, address := t.TempDir(), FreeAddress(t)
	launcher := javaSource(t, dir, "RestServer.java")
	Start(t, Java(classPath, launcher, address.Port(), warehouse, filepath.Join(dir, "catalog.db")), address.Serving("/v1/config"))
	return map[string]string{"type": "rest", "uri": address.URL()}
}
