package draft

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/icemirror/icemirror/internal/config"
)

func request(source Side) Request {
	return Request{Path: "icemirror.yaml", Source: source, Destination: Side{Catalog: "thrift://standby"}, Warehouse: "s3://dr/w"}
}

func mustMake(t *testing.T, r Request) *Draft {
	t.Helper()
	d, err := Make(r)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func sourceOf(d *Draft) config.Properties {
	all := maps.Clone(d.Config.Source.Catalog)
	maps.Copy(all, d.Config.Source.Storage)
	return all
}

func leftOut(d *Draft) (keys []string) {
	for _, key := range d.LeftOut {
		keys = append(keys, key.Key)
	}
	return keys
}

// asPeopleSaveIt returns a file's text as editors, shells and web pages leave it.
func asPeopleSaveIt(text string) []string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return []string{
		text, "\ufeff" + text, wide, strings.TrimSpace(text), "# caf\xe9\n" + text,
		strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll("# settings\n"+text, "\n", "\r"),
	}
}

const sparkDefaults = `spark.sql.catalog.prod                org.apache.iceberg.spark.SparkCatalog
spark.sql.catalog.prod.catalog-impl = org.apache.iceberg.jdbc.JdbcCatalog
! an older style of comment
  spark.sql.catalog.prod.uri:jdbc:postgresql://db:5432/\
      iceberg
spark.sql.catalog.prod.jdbc.user	étl   
spark.sql.catalog.prod.jdbc.password=old
spark.sql.catalog.prod.jdbc.password=hunter2 # ${x \\
spark.sql.catalog.prod.cache-enabled  false
#spark.sql.catalog.prod.warehouse     s3a://old
spark.sql.catalog.spark_catalog       org.apache.spark.sql.delta.catalog.DeltaCatalog
spark.hadoop.fs.s3a.endpoint          minio:9000
spark.hadoop.fs.s3a.connection.ssl.enabled false
spark.hadoop.fs.s3a.access.key        ${env:MINIO_USER}
spark.hadoop.fs.s3a.secret.key        wJalr/hunter2+K7=
spark.executor.memory                 4g
`

func TestSparksPropertiesHoweverTheyWereSaved(t *testing.T) {
	t.Setenv("MINIO_USER", "reader")
	for _, text := range append(asPeopleSaveIt(sparkDefaults), strings.ReplaceAll(sparkDefaults, "  ", "\u00a0\u00a0")) {
		d := mustMake(t, request(Side{From: save(t, text)}))
		equal(t, sourceOf(d), config.Properties{
			"type": "sql", "name": "prod", "uri": "jdbc:postgresql://db:5432/iceberg",
			"jdbc.user": "étl", "jdbc.password": `hunter2 # ${x \`,
			"s3.endpoint": "http://minio:9000", "s3.access-key-id": "reader", "s3.secret-access-key": "wJalr/hunter2+K7=",
		})
		equal(t, leftOut(d), []string{"cache-enabled", "fs.s3a.connection.ssl.enabled"})
		if strings.Contains(string(d.Text), "hunter2") || !strings.Contains(string(d.Text), "${MINIO_USER}") {
			t.Errorf("the config is:\n%s", d.Text)
		}
	}
}

func TestSparksDefaults(t *testing.T) {
	path := save(t, `spark.sql.defaultCatalog lake
spark.sql.catalog.lake org.apache.iceberg.spark.SparkSessionCatalog
spark.hadoop.hive.metastore.uris thrift://hms:9083
spark.hadoop.fs.s3a.endpoint.region eu-west-1
spark.sql.catalog.lake.hadoop.fs.s3a.endpoint.region eu-west-2
spark.sql.catalog.aws.type glue
spark.sql.catalog.aws.io-impl org.apache.iceberg.aws.s3.S3FileIO
`)
	d := mustMake(t, request(Side{From: path}))
	equal(t, sourceOf(d), config.Properties{"type": "hive", "name": "lake", "uri": "thrift://hms:9083", "s3.region": "eu-west-2"})
	d = mustMake(t, request(Side{From: path, Name: "aws", Settings: []string{"glue.region=us-east-1"}}))
	equal(t, sourceOf(d), config.Properties{"type": "glue", "name": "aws", "glue.region": "us-east-1"})
	equal(t, leftOut(d), []string{"fs.s3a.endpoint.region", "io-impl"})
}

const pyIceberg = `default-catalog: Prod.eu
max-workers: 8
catalog:
  local: {type: sql, uri: "sqlite:///a.db"}
  prod.eu:
    URI: https://rest/api
    warehouse: 007
    credential: client:hunter2
    py-io-impl: pyiceberg.io.fsspec.FsspecFileIO
    header.X-Iceberg-Access-Delegation: ""
    s3:
      region: eu-west-1
`

func TestPyIcebergsFileHoweverItWasSaved(t *testing.T) {
	for _, text := range asPeopleSaveIt(pyIceberg) {
		d := mustMake(t, request(Side{From: save(t, text)}))
		equal(t, sourceOf(d), config.Properties{
			"type": "rest", "name": "Prod.eu", "uri": "https://rest/api", "warehouse": "007",
			"credential": "client:hunter2", "header.X-Iceberg-Access-Delegation": "", "s3.region": "eu-west-1",
		})
		equal(t, leftOut(d), []string{"py-io-impl"})
		equal(t, d.Variables, []Variable{{Name: "SOURCE_CREDENTIAL", Holds: "the source's credential"}})
	}
}

func TestNoSecretIsWrittenAndEachIsUsed(t *testing.T) {
	for setting, written := range map[string]string{
		"uri=postgresql://me:hunter2%40@db/ice":               "postgresql://me:${SOURCE_URI_PASSWORD}@db/ice",
		"uri=postgresql://me:a@hunter2@db/ice":                "postgresql://me:${SOURCE_URI_PASSWORD}@db/ice",
		"uri=jdbc:mysql://db/ice?password=hunter2&user=me":    "ice?password=${SOURCE_URI_PASSWORD}&user=me",
		"uri=postgresql://me:a/hunter2@db/ice":                "uri: ${SOURCE_URI}\n",
		"uri=postgresql://db:5432/ice?user=a@b&pwd=hunter2":   "uri: ${SOURCE_URI}\n",
		"uri=postgresql://db/ice?password=my hunter2":         "uri: ${SOURCE_URI}\n",
		"uri=postgresql://me:a@db/ice?sslpassword=hunter2":    "uri: ${SOURCE_URI}\n",
		"s3.proxy-uri=http://me:hunter2@proxy":                "http://me:${SOURCE_S3_PROXY_URI_PASSWORD}@proxy",
		"s3.access-key-id=hunter2":                            "${SOURCE_S3_ACCESS_KEY_ID}",
		"token=hunter2${NOT_A_VARIABLE}":                      "${SOURCE_TOKEN}",
		"header.X-Auth=hunter2":                               "${SOURCE_HEADER_X_AUTH}",
		"adls.sas-token.acme=sv=1&sig=hunter2":                "${SOURCE_ADLS_SAS_TOKEN_ACME}",
		"ssl.client.key=-----BEGIN PRIVATE KEY-----\nhunter2": "${SOURCE_SSL_CLIENT_KEY}",
	} {
		d := mustMake(t, request(Side{Catalog: "postgresql://db/ice", Settings: []string{setting}}))
		key, value, _ := strings.Cut(setting, "=")
		equal(t, sourceOf(d)[key], value)
		if text := string(d.Text); strings.Contains(text, "hunter2") || !strings.Contains(text, written) {
			t.Errorf("%s gave:\n%s", setting, text)
		}
	}
}

func TestVariablesStayAndWin(t *testing.T) {
	t.Setenv("SOURCE_TOKEN", "newer")
	t.Setenv("CATALOG", "https://rest")
	d := mustMake(t, request(Side{
		Catalog: "${CATALOG}", Endpoint: "http://minio",
		Settings: []string{"token=older", "credential=client:${CLIENT_SECRET}", "s3.proxy-uri=http://me:${PROXY}@proxy"},
	}))
	equal(t, d.Config.Source.Catalog["token"], "newer")
	equal(t, d.Variables[2], Variable{Name: "SOURCE_TOKEN", Holds: "the source's token", Set: true, Differs: true})
	equal(t, d.Unknown(), []string{"CLIENT_SECRET", "SOURCE_S3_ACCESS_KEY_ID", "PROXY", "SOURCE_S3_SECRET_ACCESS_KEY"})
}

func TestOddNamesStayText(t *testing.T) {
	for _, name := range []string{
		"null", "~", "007", "a: b # c", "${HOME}", "$${x}", "!x", "*x", "a\nrpo: 1s", `"'\`, "{a}", "é\u2028😀", "a:",
	} {
		r := request(Side{Catalog: "postgresql://db/ice", Name: name})
		r.Destination, r.Tables = Side{Catalog: "postgresql://standby/ice"}, []string{"sales.`" + name + "`"}
		c := mustMake(t, r).Config
		equal(t, []string{c.Source.Catalog["name"], c.Destination.Catalog["name"], c.Tables[0].Match}, []string{name, name, r.Tables[0]})
	}
}

func TestRelativePathsStartAtTheWorkingFolder(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for path, key := range map[string]string{"icemirror.yaml": "/audit.key", "etc/icemirror.yaml": "/etc/audit.key"} {
		r := request(Side{Catalog: "sqlite:///prod.db", Settings: []string{"s3.ca-file=ca.pem"}})
		r.Path, r.Warehouse = path, "replicas"
		c := mustMake(t, r).Config
		equal(t,
			[]string{c.Source.Catalog["uri"], c.Source.Storage["s3.ca-file"], c.Destination.Warehouse, c.SigningKey},
			[]string{"sqlite:///" + here + "/prod.db", here + "/ca.pem", "file://" + here + "/replicas", here + key})
	}
}

func TestTheSettingsInCommentsWork(t *testing.T) {
	text := string(mustMake(t, request(Side{Catalog: "glue"})).Text)
	for _, key := range []string{"interval", "rpo", "retain", "listen", "verify", "drill"} {
		text = strings.Replace(text, "# "+key+": ", key+": ", 1)
	}
	d, err := parse("icemirror.yaml", []byte(text), nil)
	if err != nil || d.Config.Settings != config.Default().Settings || len(d.Config.Verify) != 1 {
		t.Errorf("%v for:\n%s", err, text)
	}
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	from := func(text string) Request { return request(Side{From: save(t, text)}) }
	with := func(change func(*Request)) Request {
		r := request(Side{Catalog: "glue"})
		change(&r)
		return r
	}
	for want, r := range map[string]Request{
		"--source-catalog":     request(Side{}),
		"no such file":         request(Side{From: "absent.yaml"}),
		"no known type":        request(Side{Catalog: "oracle://me:hunter2@db"}),
		"takes KEY=VALUE":      request(Side{Catalog: "glue", Settings: []string{"hunter2"}}),
		"nearest is s3.region": request(Side{Catalog: "glue", Settings: []string{"s3.regoin=hunter2"}}),
		"a flag or an answer":  request(Side{Catalog: "glue", Name: "caf\xe9"}),
		"has no Iceberg":       from("spark.executor.memory 4g"),
		"has no Iceberg cat":   from(""),
		`["a" "b"]`:            from("catalog: {a: {type: glue}, b: {type: glue}}"),
		"settings:3":           from("catalog:\n  a:\n    token: *hunter2\n"),
		"one on each line":     from("spark-sql --conf spark.sql.catalog.a.token=hunter2"),
		"starts no escape":     from("spark.sql.catalog.a.token hunter2\\u12"),
		"save the file as":     from("spark.sql.catalog.a.token hunter2\xe9"),
		"REST endpoint":        from("spark.sql.catalog.a.type nessie"),
		"com.acme":             from("spark.sql.catalog.a.catalog-impl com.acme.Catalog"),
		"uri is missing":       from("spark.sql.catalog.a org.apache.iceberg.spark.SparkCatalog"),
		"--warehouse, as in":   with(func(r *Request) { r.Warehouse = "" }),
		"holds a secret":       with(func(r *Request) { r.Warehouse = "s3a://key:hunter2@bucket/w" }),
		"--destination-name":   with(func(r *Request) { r.Destination.Catalog = "sqlite:///standby.db" }),
		"the same catalog":     with(func(r *Request) { r.Destination.Catalog = "glue" }),
		"write sales.*":        with(func(r *Request) { r.Tables = []string{"sales"} }),
	} {
		if _, err := Make(r); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
