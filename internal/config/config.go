// Package config reads icemirror.yaml.
//
// The types of this package are also the source of the JSON Schema and of the tables in docs/reference/config.md,
// which `go test ./internal/config -run IsCurrent -update` writes. So the comment on a field with a key is written for users.
// A `default` tag gives what the field's reader takes a zero for.
package config

import "time"

// Config is a loaded file, with defaults filled in and paths made absolute.
type Config struct {
	// The side that has the tables. Replication only reads it.
	Source Source `yaml:"source"`
	// The side that holds the replicas.
	Destination Destination `yaml:"destination"`
	// The tables and views to replicate: names, patterns, and entries with settings of their own.
	Tables []Rule `yaml:"tables"`
	// The file of the local index. It is only a cache of the receipts at the destination.
	State string `yaml:"state"`
	// The key file that signs reports. Without one, reports are unsigned and say so.
	SigningKey string `yaml:"signing-key"`
	// Limits for all tables together.
	Transfer Transfer `yaml:"transfer"`
	// Settings are the defaults of every table.
	Settings `yaml:",inline"`
	// How many calls a second `run` may make to each catalog to poll tables one by one. `0` means no limit.
	PollRate int `yaml:"poll-rate"`
	// The `host:port` on which `run` serves status and metrics.
	Listen string `yaml:"listen"`
	// A Prometheus web configuration file, which gives `listen` TLS and a login.
	WebConfigFile string `yaml:"web-config-file"`
	// When `run` prunes. `prune: off` leaves that to `icemirror prune`.
	Prune Prune `yaml:"prune"`
	// The verifications that `run` makes on a schedule.
	Verify []Verification `yaml:"verify"`
	// The schedule of drills, and your own part in them.
	Drill Drill `yaml:"drill"`
	// Where alerts and changes of role are posted: a URL alone, or a map. All of it is secret.
	Webhook Webhook `yaml:"webhook"`
	// What becomes of the source's grants.
	Access Access `yaml:"access"`
	// Your programs that move writers from one side to the other.
	Hooks Hooks `yaml:"hooks"`
	// How to reach the server that `--temporal` names.
	Temporal Temporal `yaml:"temporal"`

	// SourceProblem says why LoadDestination left Source empty.
	SourceProblem error `yaml:"-"`
	// WebhookProblem says the same of Webhook.
	WebhookProblem error `yaml:"-"`
	// FormerSecrets are those that the config had before DropSource.
	FormerSecrets []string `yaml:"-"`
	// FormerSourceName is what SourceName was before DropSource.
	FormerSourceName string `yaml:"-"`
}

// Properties are catalog or storage settings, under the keys that PyIceberg and iceberg-go use.
type Properties map[string]string

// Source is the side that is only read.
type Source struct {
	// The catalog that has the tables.
	Catalog Properties `yaml:"catalog"`
	// The endpoints and credentials for the tables' files. Without any, the cloud's default credentials apply.
	Storage Properties `yaml:"storage"`
	// The source's key service. Only tables that Iceberg encrypts need it.
	KMS Properties `yaml:"kms"`
	// A map from a prefix that the metadata records to where it is really found, such as a backup bucket or a mounted disk.
	ReadFrom map[string]string `yaml:"read-from"`
	// More prefixes that tables may refer to. Otherwise a table can make icemirror read only its own bucket
	// (on local disk, its own folder) and the targets of `read-from`.
	Allow []string `yaml:"allow"`
}

// Destination is the side that holds the replicas.
type Destination struct {
	// The catalog in which engines find the replicas.
	Catalog Properties `yaml:"catalog"`
	// The endpoints and credentials for the warehouse. Without any, the cloud's default credentials apply.
	Storage Properties `yaml:"storage"`
	// The destination's key service. Only tables that Iceberg encrypts need it.
	KMS Properties `yaml:"kms"`
	// The folder that holds the replicas. It is required unless the catalog's `warehouse` is a storage path, which is then taken.
	Warehouse string `yaml:"warehouse"`
	// Keeps all that recovery points need under the store's locks, so that nobody can delete it.
	Lock Lock `yaml:"lock"`
}

// Rule is one entry of tables: a pattern, alone or with settings of its own.
type Rule struct {
	// A table's name, or a pattern such as `sales.*`. One that starts with `!` excludes.
	Match string `yaml:"match"`
	// The name at the destination: `dr.orders`, or `dr.*` to keep the table's own.
	As       string `yaml:"as"`
	Settings `yaml:",inline"`
}

// Settings may be given for all tables and again for some.
type Settings struct {
	// How often `run` polls the source. It must be more than 0.
	Interval time.Duration `yaml:"interval"`
	// The recovery point objective: the lag that is acceptable. It must be more than 0.
	RPO time.Duration `yaml:"rpo"`
	// The recovery time that a drill must meet.
	RTO time.Duration `yaml:"rto"`
	// How long recovery points are kept.
	Retain time.Duration `yaml:"retain"`
	// Keeps some recovery points for longer than `retain`.
	Keep Keep `yaml:"keep"`
	// The weight of a table's share of the transfer slots, from 1 up.
	Priority int `yaml:"priority"`
	// Limits the replica to snapshots this recent, and those that a branch or a tag names. Without it, or with `0`, all are replicated.
	History time.Duration `yaml:"history"`
	// Tables with the same group are captured, promoted and restored together, as one cut.
	// A name has up to 60 lower-case letters, digits, `-` and `_`.
	Group string `yaml:"group"`
	// Leaves out old snapshots whose files the source has lost.
	SkipBrokenSnapshots bool `yaml:"skip-broken-snapshots"`
	// Replicates a table that was dropped and created again, without a hold.
	FollowReplacements bool `yaml:"follow-replacements"`
	// A version that removes more than this percentage of the rows pins the one before it. `0` turns that off.
	GuardRows int `yaml:"guard-rows"`
	// A version that replaces more than this percentage of the rows pins the one before it. `0` turns that off.
	GuardReplaced int `yaml:"guard-replaced" unset:"50"`
	// A version that expires more than this percentage of the snapshots, while a third of the rows change, pins the one before it.
	// So does one that removes a tag or a branch. `0` turns both off.
	GuardHistory int `yaml:"guard-history"`
	// A version that drops a column pins the one before it.
	GuardColumns bool `yaml:"guard-columns" unset:"true"`
	// A rename, or a re-creation that is followed, raises an alert for a day.
	GuardNames bool `yaml:"guard-names" unset:"true"`
}

// Keep counts the days, months and years from each of which one recovery point stays.
type Keep struct {
	// For how many days the last recovery point of each day is kept.
	Daily int `yaml:"daily"`
	// For how many months the last recovery point of each month is kept.
	Monthly int `yaml:"monthly"`
	// For how many years the last recovery point of each year is kept.
	Yearly int `yaml:"yearly"`
}

// Drill is the schedule of drills, and the user's own part in them.
type Drill struct {
	// How often `run` drills, as in `1w`. Without it, `run` does not.
	Every time.Duration `yaml:"every"`
	// A program and its arguments, to run on each drill's clone. No shell reads them.
	Check []string `yaml:"check"`
	// Runs `check` once, on the clones of all tables.
	Together bool `yaml:"together"`
	// How long one run of `check` may take.
	Timeout time.Duration `yaml:"timeout" default:"10m"`
}

// Transfer limits all tables together.
type Transfer struct {
	// The memory that all transfers share. It must be at least `1MiB`.
	Memory Bytes `yaml:"memory" default:"256MiB"`
	// How many files are transferred at once. With `0`, icemirror chooses.
	Concurrency int `yaml:"concurrency"`
	// The most bytes a second, as in `100MB/s`. Without it there is no limit.
	Bandwidth Bytes `yaml:"bandwidth"`
	// When both sides are on one service, lets it copy data files itself.
	// Their receipts then hold the store's checksum in place of a SHA-256, and `bandwidth` does not count them.
	ServerSideCopy bool `yaml:"server-side-copy"`
	// Looks for each data file at the destination before sending it, for files that were brought there in another way.
	Adopt bool `yaml:"adopt"`
}

// Bytes is a size, written as 512MiB, 1GB or a plain number.
type Bytes int64

// Temporal says how to reach the server that --temporal names.
type Temporal struct {
	// The Temporal namespace.
	Namespace string `yaml:"namespace" default:"default"`
	// The task queue. Give each config its own. A second, whose name ends in `-batches`, is used with it.
	TaskQueue string `yaml:"task-queue" default:"icemirror"`
	// An API key.
	APIKey string `yaml:"api-key"`
	// Connects with TLS. An API key or any of the files implies it.
	TLS bool `yaml:"tls"`
	// A PEM file of the authorities to trust.
	CAFile string `yaml:"ca-file"`
	// The PEM file of a client certificate.
	CertFile string `yaml:"cert-file"`
	// The PEM file of that certificate's key.
	KeyFile string `yaml:"key-file"`
}
