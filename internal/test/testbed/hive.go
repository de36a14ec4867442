//go:build interop

package testbed

import (
	"path/filepath"
	"testing"
)

// HiveMetastore starts the Hive 2.3 metastore that pyspark bundles, on an in-memory Derby, and
// returns its catalog properties. It can reach file: locations only.
func HiveMetastore(t testing.TB) map[string]string {
	t.Helper()
	jars, _ := filepath.Glob(filepath.Join(filepath.Dir(Python(t)), "../lib/python*/site-packages/pyspark/jars"))
	if len(jars) != 1 {
		t.Fatalf("want one folder of pyspark jars, found %v", jars)
	}
	dir, address := t.TempDir(), FreeAddress(t)
	launcher := javaSource(t, dir, "Metastore.java")
	server := Java(filepath.Join(jars[0], "*"),
		"-Djavax.jdo.option.ConnectionURL=jdbc:derby:memory:metastore;create=true",
		"-Ddatanucleus.schema.autoCreateAll=true",
		"-Ddatanucleus.connectionPoolingType=DBCP",
		"-Dhive.metastore.schema.verification=false",
		"-Dhive.metastore.warehouse.dir=file://"+filepath.Join(dir, "warehouse"),
		launcher, address.Port())
	server.Dir = dir
	Start(t, server, address.Listening)
	return map[string]string{"type": "hive", "uri": "thrift://" + address.String()}
}

// Hive4Metastore is HiveMetastore for Hive 4.0.1, the release that dropped get_table. Its jars lack
// the script that creates the tables behind locks, so the properties turn locks off.
func Hive4Metastore(t testing.TB) map[string]string {
	t.Helper()
	// Hadoop comes first, ahead of the incomplete shaded copy that Hive brings and of a release that needs Java 8.
	jars := ClassPath(t, "org.apache.hadoop:hadoop-common:3.3.6", "org.apache.hadoop:hadoop-annotations:3.3.6",
		"org.apache.hadoop:hadoop-hdfs:3.3.6", "org.apache.hadoop:hadoop-hdfs-client:3.3.6",
		"org.apache.hadoop:hadoop-mapreduce-client-core:3.3.6", "org.apache.hive:hive-standalone-metastore-server:4.0.1")
	dir, address := t.TempDir(), FreeAddress(t)
	server := Java(jars, "--add-opens=java.base/java.net=ALL-UNNAMED",
		"-Djavax.jdo.option.ConnectionURL=jdbc:derby:memory:metastore;create=true",
		"-Ddatanucleus.schema.autoCreateAll=true", "-Dmetastore.schema.verification=false",
		"-Dmetastore.expression.proxy=org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
		"-Dmetastore.task.threads.always=", "-Dmetastore.warehouse.dir=file://"+dir+"/warehouse",
		javaSource(t, dir, "Metastore4.java"), address.Port())
	server.Dir = dir
	Start(t, server, address.Listening)
	return map[string]string{"type": "hive", "uri": "thrift://" + address.String(), "iceberg.engine.hive.lock-enabled": "false"}
}
