package config

import (
	"fmt"
	"slices"
	"strings"
)

// property describes keys of a catalog, storage or kms section. Tests hold these lists to the back ends.
type property struct {
	// keys are separated by spaces. One that ends in a dot is a prefix.
	keys    string
	meaning string
	// values are those that an editor offers.
	values []string
}

var onOff = []string{"true", "false"}

var catalogProperties = slices.Concat([]property{
	{"type", "The kind of catalog. Without it, uri decides.", catalogTypes},
	{"uri", "The address of a sql, rest or hive catalog.", nil},
	{"name", "What engines call the catalog. In a sql catalog it selects the rows, and the default is default.", nil},
	{"warehouse", "A hadoop catalog's folder, a table bucket's ARN, or what a rest server calls the catalog.", nil},

	{"jdbc.user jdbc.password", "sql: the login, if uri has none.", nil},
	{"jdbc.", "sql: an option, as if it were in uri.", nil},

	{"prefix", "rest: the prefix of the server's routes.", nil},
	{"token", "rest: a bearer token.", nil},
	{"credential", "rest: OAuth2 client credentials, as id:secret.", nil},
	{"oauth2-server-uri rest.authorization-url auth.oauth2.token_url", "rest: where OAuth2 tokens are asked for.", nil},
	{"scope audience resource auth.oauth2.scope", "rest: sent with the request for an OAuth2 token.", nil},
	{"auth.type rest.auth.type", "rest: the kind of login.", []string{"oauth2", "basic", "sigv4", "google", "entra", "noop"}},
	{"auth.oauth2.client_id auth.oauth2.client_secret", "rest: the OAuth2 client.", nil},
	{"auth.basic.username auth.basic.password rest.auth.basic.username rest.auth.basic.password", "rest: a basic login.", nil},
	{"auth.google.credentials_path gcp.auth.credentials-path", "rest: a Google key file.", nil},
	{"gcp.auth.credentials-json", "rest: a Google key, as JSON text.", nil},
	{"auth.google.scopes gcp.auth.scopes auth.entra.scopes", "rest: the scopes of the login.", nil},
	{"auth.entra.tenant_id auth.entra.client_id auth.entra.client_secret", "rest: an Entra service principal.", nil},
	{"auth.entra.managed_identity_client_id", "rest: an Entra managed identity.", nil},
	{"auth.entra.authority", "rest: the host that gives Entra tokens.", nil},
	{"rest.sigv4-enabled", "rest: sign requests with AWS's SigV4.", onOff},
	{"rest.signing-region rest.signing-name", "rest: the region and the service that SigV4 signs for.", nil},
	{"header.", "rest: a header that goes with every request.", nil},
	{"ssl.cabundle", "rest: PEM certificates to trust beside the system's.", nil},
	{"ssl.client.cert ssl.client.key", "rest: the PEM files of a client certificate.", nil},
	{"rest.client.socket-timeout-ms", "rest: the limit for one request, in milliseconds.", nil},
	{"rest-page-size", "rest: how many names a page of a listing has.", nil},
	{"namespace-separator", "rest: what stands between a namespace's levels in a route.", nil},
	{"view-endpoints-supported", "rest: false spares a server that lists no endpoints all requests about views.", onOff},
	{"swap-mode", "rest: how a replica's pointer is moved.", []string{"auto", "overwrite", "update", "drop-and-register"}},

	{"glue.id", "glue: the catalog's id, if it belongs to another account.", nil},
	{"glue.skip-archive", "glue: do not archive the table's earlier versions.", onOff},
	{"glue.max-retries s3tables.max-retries", "How often a failed call is tried again.", nil},
	{"glue.endpoint s3tables.endpoint lakeformation.endpoint", "The service's URL.", nil},
	{"s3tables.warehouse", "s3tables: the table bucket's ARN, in place of warehouse.", nil},
	{"region_name profile_name aws_access_key_id aws_secret_access_key aws_session_token", "Older PyIceberg's name for a client key.", nil},

	{"ugi", "hive: the user:group to act as.", nil},
	{"iceberg.engine.hive.enabled", "hive: give tables Iceberg's storage handler, so that Hive can query them.", onOff},
	{"iceberg.engine.hive.lock-enabled", "hive: lock a table while it is updated.", onOff},
	{"iceberg.hive.table-property-max-size", "hive: a longer parameter is left out.", nil},
	{"hive.kerberos-authentication hive.metastore.sasl.enabled hive.metastore.use.SSL", "hive: not supported, so true is refused.", nil},
}, awsLogin("glue", "s3tables", "rest"))

var storageProperties = slices.Concat(awsLogin("s3", "client"), []property{
	{"client.assume-role.arn client.assume-role.external-id", "Java's name for a key of the role to assume.", nil},
	{"client.assume-role.session-name client.assume-role.region", "Java's name for a key of the role to assume.", nil},
	{"s3.endpoint", "The URL of an S3-compatible store.", nil},
	{"s3.path-style-access", "Put the bucket in the path, as is the default with an endpoint.", onOff},
	{"s3.force-virtual-addressing", "Put the bucket in the host.", onOff},
	{"s3.resolve-region", "Follow each bucket to its region, as is the default without s3.region.", onOff},
	{"s3.anonymous gcs.no-auth", "Send no credentials.", onOff},
	{"s3.requester-pays", "Agree to pay for requests.", onOff},
	{"s3.proxy-uri", "A proxy for S3 requests.", nil},
	{"s3.connect-timeout", "Seconds to wait for a connection.", nil},
	{"s3.request-timeout", "Seconds to wait for an answer to begin.", nil},
	{"s3.checksum-algorithm", "The checksum that uploads carry.", []string{"crc32c", "md5", "none"}},
	{"s3.compat-mode", "Make md5 the default checksum.", onOff},
	{"s3.sse.type", "How the store encrypts new files.", []string{"none", "s3", "kms", "dsse-kms"}},
	{"s3.sse.key gcs.kms-key-name", "The KMS key of new files.", nil},
	{"s3.write.storage-class", "The storage class of new files.",
		[]string{"STANDARD", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER_IR", "REDUCED_REDUNDANCY"}},

	{"gcs.oauth2.token-expires-at", "When the access token ends, in milliseconds since 1970.", nil},
	{"gcs.endpoint gcs.service.host", "The service's URL.", nil},
	{"gcs.ca-file adls.ca-file", "PEM certificates to trust beside the system's.", nil},
	{"gcs.user-project", "The project that pays for a requester-pays bucket.", nil},
	{"gcs.write.storage-class", "The storage class of new files.", []string{"STANDARD", "NEARLINE", "COLDLINE", "ARCHIVE"}},

	{"adls.account-name adls.auth.shared-key.account.name", "The storage account.", nil},
	{"adls.account-key adls.auth.shared-key.account.key", "The account's shared key.", nil},
	{"adls.sas-token adls.sas-token.", "A shared access signature.", nil},
	{"adls.connection-string adls.connection-string.", "A connection string.", nil},
	{"adls.endpoint", "The account's Blob URL, or a domain to put after the account's name.", nil},
	{"adls.protocol", "The protocol of requests.", []string{"https", "http"}},
	{"adls.encryption-scope", "The encryption scope of new files.", nil},
	{"adls.write.access-tier", "The access tier of new files.", []string{"Hot", "Cool", "Cold"}},
}, googleAndAzureLogin)

var googleAndAzureLogin = []property{
	{"gcs.keypath", "A Google key file.", nil},
	{"gcs.jsonkey", "A Google key, as JSON text.", nil},
	{"gcs.credtype", "The kind of that key.",
		[]string{"service_account", "authorized_user", "impersonated_service_account", "external_account"}},
	{"gcs.oauth2.token adls.token", "An access token.", nil},
	{"adls.tenant-id adls.client-id adls.client-secret", "An Entra service principal.", nil},
	{"adls.auth.managed-identity.enabled", "Use the managed identity.", onOff},
}

var kmsProperties = slices.Concat([]property{
	{"type", "The key service.", []string{"aws", "gcp", "azure"}},
	{"key-id", "The key of the tables that icemirror writes on this side.", nil},
	{"key-ids", "A map from a table's key on the other side to its key on this side.", nil},
	{"kms.endpoint", "The service's URL.", nil},
	{"kms.encryption-algorithm-spec", "aws: the algorithm that wraps keys.", nil},
	{"azure.keyvault.url", "azure: the vault's URL.", nil},
	{"azure.keyvault.key-wrap-algorithm", "azure: the algorithm that wraps keys.", nil},
}, awsLogin("kms"), googleAndAzureLogin)

// awsLogin returns the keys that every AWS service takes under its own prefix.
func awsLogin(prefixes ...string) (all []property) {
	for _, prefix := range prefixes {
		for _, p := range []property{
			{"region", "The AWS region.", nil},
			{"access-key-id secret-access-key session-token", "Static credentials. Without any, AWS's default chain applies.", nil},
			{"profile-name", "A profile in the AWS config files.", nil},
			{"role-arn role-session-name role-external-id sts-endpoint", "A role to assume.", nil},
			{"ca-file", "PEM certificates to trust beside the system's.", nil},
		} {
			p.keys = prefix + "." + strings.ReplaceAll(p.keys, " ", " "+prefix+".")
			all = append(all, p)
		}
	}
	return all
}

func keysOf(properties []property) (keys []string) {
	for _, p := range properties {
		keys = append(keys, strings.Fields(p.keys)...)
	}
	return keys
}

// KnownProperty returns the spelling of a catalog or storage key that icemirror reads, given in any case.
// The error for another key names the nearest.
func KnownProperty(key string) (string, error) {
	all := keysOf(slices.Concat(catalogProperties, storageProperties))
	for _, known := range all {
		switch isPrefix := strings.HasSuffix(known, "."); {
		case !isPrefix && strings.EqualFold(key, known):
			return known, nil
		case isPrefix && len(key) > len(known) && strings.EqualFold(key[:len(known)], known):
			return known + key[len(known):], nil
		}
	}
	return "", fmt.Errorf("icemirror has no catalog or storage key %q; the nearest is %s", keyAlone(key), nearestTo(key, all))
}
