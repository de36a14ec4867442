package draft

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/magiconair/properties"

	"github.com/icemirror/icemirror/internal/config"
)

// catalogClasses has the type for each class that catalog-impl may name.
var catalogClasses = map[string]string{
	"org.apache.iceberg.jdbc.JdbcCatalog":              "sql",
	"org.apache.iceberg.hadoop.HadoopCatalog":          "hadoop",
	"org.apache.iceberg.rest.RESTCatalog":              "rest",
	"org.apache.iceberg.aws.glue.GlueCatalog":          "glue",
	"org.apache.iceberg.hive.HiveCatalog":              "hive",
	"org.apache.iceberg.nessie.NessieCatalog":          "nessie",
	"software.amazon.s3tables.iceberg.S3TablesCatalog": "s3tables",
}

// hadoopKeys has our key for each of Hadoop's file systems' that has one.
var hadoopKeys = map[string]string{
	"fs.s3a.endpoint":                         "s3.endpoint",
	"fs.s3a.endpoint.region":                  "s3.region",
	"fs.s3a.access.key":                       "s3.access-key-id",
	"fs.s3a.secret.key":                       "s3.secret-access-key",
	"fs.s3a.session.token":                    "s3.session-token",
	"fs.s3a.path.style.access":                "s3.path-style-access",
	"fs.s3a.assumed.role.arn":                 "s3.role-arn",
	"fs.gs.auth.service.account.json.keyfile": "gcs.keypath",
}

// parseSpark returns the Iceberg catalogs among Spark's properties, and the name of its default one.
// Keys that icemirror has under other names get those, and the rest keep their own.
func parseSpark(path, text string) (catalogs map[string]config.Properties, preferred string, err error) {
	// The library ends a continued line at the CR of a CRLF. No-break spaces come with text copied from a web page.
	text = strings.NewReplacer("\r\n", "\n", "\u00a0", " ").Replace(text)
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes([]byte(text))
	if err != nil {
		// The library's message may quote a value.
		return nil, "", fmt.Errorf(`%s has a line with no key, or a \ that starts no escape; write a backslash as \\`, path)
	}
	all := file.Map()
	for key, value := range all {
		all[key] = strings.TrimSpace(value)
	}
	catalogs = map[string]config.Properties{}
	for key := range below(all, "spark.sql.catalog.") {
		name, _, _ := strings.Cut(key, ".")
		if class := all["spark.sql.catalog."+name]; class == "" || strings.Contains(class, "iceberg") {
			catalogs[name] = sparkCatalog(all, name)
		}
	}
	return catalogs, all["spark.sql.defaultCatalog"], nil
}

func sparkCatalog(all map[string]string, name string) config.Properties {
	own := below(all, "spark.sql.catalog."+name+".")
	hadoop := below(all, "spark.hadoop.")
	maps.Copy(hadoop, below(own, "hadoop."))
	maps.DeleteFunc(own, func(key, _ string) bool { return strings.HasPrefix(key, "hadoop.") })

	// Hive is Java's default. An unknown class stands as the type, which the loader then refuses by name.
	class := own["catalog-impl"]
	own["type"] = cmp.Or(catalogClasses[class], class, own["type"], "hive")
	delete(own, "catalog-impl")
	if strings.EqualFold(own["type"], "hive") {
		own["uri"] = cmp.Or(own["uri"], hadoop["hive.metastore.uris"], all["spark.hive.metastore.uris"])
	}

	// A catalog with storage settings of its own does not go through Hadoop's file systems.
	usesHadoop := !hasS3Login(own) && own["s3.endpoint"] == "" && cmp.Or(own["io-impl"], hadoopFileIO) == hadoopFileIO
	if endpoint := hadoop["fs.s3a.endpoint"]; endpoint != "" && !strings.Contains(endpoint, "://") && !strings.HasPrefix(endpoint, "${") {
		hadoop["fs.s3a.endpoint"] = s3aScheme(hadoop) + endpoint
	}
	for key, value := range hadoop {
		if ours := hadoopKeys[key]; ours != "" && usesHadoop {
			own[ours] = cmp.Or(own[ours], value)
		} else if strings.HasPrefix(key, "fs.") {
			own[key] = value
		}
	}
	return own
}

const hadoopFileIO = "org.apache.iceberg.hadoop.HadoopFileIO"

// s3aScheme is the one that S3A gives to an endpoint which has none.
func s3aScheme(hadoop map[string]string) string {
	if strings.EqualFold(hadoop["fs.s3a.connection.ssl.enabled"], "false") {
		return "http://"
	}
	return "https://"
}

// below returns the properties whose keys have a prefix, without it.
func below(all map[string]string, prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range all {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}
