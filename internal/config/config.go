// Package config reads icemirror.yaml.
package config

import "time"

// Config is a loaded file, with defaults filled in and paths made absolute.
type Config struct {
	Source      Source      `yaml:"source"`
	Destination Destination `yaml:"destination"`
	Tables      []Rule      `yaml:"tables"`
	// State is the bbolt file.
	State    string   `yaml:"state"`
	Transfer Transfer `yaml:"transfer"`
	// Settings are the defaults of every table.
	Settings `yaml:",inline"`
	Listen   string `yaml:"listen"`
	// WebConfigFile sets TLS and a login for Listen. Only LoadWeb reads it.
	WebConfigFile string `yaml:"web-config-file"`
	SigningKey    string `yaml:"signing-key"`
	Drill         Drill  `yaml:"drill"`
	Access        Access `yaml:"access"`
	Hooks         Hooks  `yaml:"hooks"`
	// PollRate is how many calls a second `run` may make to each catalog to poll tables one by one. Zero means no limit.
	PollRate int `yaml:"poll-rate"`
	// Prune and Verify are for `run`.
	Prune    Prune          `yaml:"prune"`
	Verify   []Verification `yaml:"verify"`
	Webhook  Webhook        `yaml:"webhook"`
	Temporal Temporal       `yaml:"temporal"`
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
	Catalog Properties `yaml:"catalog"`
	Storage Properties `yaml:"storage"`
	// KMS is needed only for tables that Iceberg encrypts.
	KMS Properties `yaml:"kms"`
	// ReadFrom says where a recorded prefix is really found.
	ReadFrom map[string]string `yaml:"read-from"`
	// Allow lists prefixes that a table may make us read beyond its own bucket or folder.
	Allow []string `yaml:"allow"`
}

// Destination is the side that holds the replicas.
type Destination struct {
	Catalog   Properties `yaml:"catalog"`
	Storage   Properties `yaml:"storage"`
	KMS       Properties `yaml:"kms"`
	Warehouse string     `yaml:"warehouse"`
	Lock      Lock       `yaml:"lock"`
}

// Rule is one entry of tables: a pattern, alone or with settings of its own.
type Rule struct {
	Match string `yaml:"match"`
	// As is the name at the destination: "dr.orders", or "dr.*" to keep the table's own.
	As       string `yaml:"as"`
	Settings `yaml:",inline"`
}

// Settings may be given for all tables and again for some.
type Settings struct {
	Interval time.Duration `yaml:"interval"`
	RPO      time.Duration `yaml:"rpo"`
	Retain   time.Duration `yaml:"retain"`
	// Keep holds some recovery points for longer than Retain.
	Keep Keep `yaml:"keep"`
	// Priority weighs a table's share of the transfer slots.
	Priority int `yaml:"priority"`
	// History, if not zero, limits the replica to snapshots this recent, and those that a ref names.
	History time.Duration `yaml:"history"`
	// SkipBrokenSnapshots leaves out old snapshots whose files the source has lost.
	SkipBrokenSnapshots bool `yaml:"skip-broken-snapshots"`
	// FollowReplacements replicates a table that was dropped and created again, without a hold.
	FollowReplacements bool `yaml:"follow-replacements"`
	// GuardRows, GuardReplaced and GuardHistory are the percentages of rows removed, rows replaced
	// and snapshots expired above which the version before is pinned. Zero turns a guard off.
	GuardRows     int `yaml:"guard-rows"`
	GuardReplaced int `yaml:"guard-replaced" unset:"50"`
	GuardHistory  int `yaml:"guard-history"`
	// GuardColumns pins the version before a column was dropped.
	GuardColumns bool `yaml:"guard-columns" unset:"true"`
	// GuardNames raises an alert for a rename, and for a re-creation that is followed.
	GuardNames bool `yaml:"guard-names" unset:"true"`
	// Group, if set, has the table captured, promoted and restored together with the others of that name.
	Group string `yaml:"group"`
	// RTO, if not zero, is the recovery time that a drill must meet.
	RTO time.Duration `yaml:"rto"`
}

// Keep counts the days, months and years from each of which one recovery point stays.
type Keep struct {
	Daily   int `yaml:"daily"`
	Monthly int `yaml:"monthly"`
	Yearly  int `yaml:"yearly"`
}

// Drill is the schedule of drills, and the user's own part in them.
type Drill struct {
	// Every is how often `run` drills. It is zero if `run` does not.
	Every time.Duration `yaml:"every"`
	// Check is a program and its arguments. No shell reads them.
	Check []string `yaml:"check"`
	// Together runs Check once, on the clones of all tables.
	Together bool `yaml:"together"`
	// Timeout is how long one run of Check may take. Zero means ten minutes.
	Timeout time.Duration `yaml:"timeout"`
}

// Transfer limits all tables together.
type Transfer struct {
	Memory      Bytes `yaml:"memory"`
	Concurrency int   `yaml:"concurrency"`
	// Bandwidth is per second; zero means no limit.
	Bandwidth Bytes `yaml:"bandwidth"`
	// ServerSideCopy lets a store copy data files itself when both sides are on one service.
	ServerSideCopy bool `yaml:"server-side-copy"`
	// Adopt looks for each data file at the destination before sending it.
	Adopt bool `yaml:"adopt"`
}

// Bytes is a size, written as 512MiB, 1GB or a plain number.
type Bytes int64

// Temporal says how to reach the server that --temporal names.
type Temporal struct {
	Namespace string `yaml:"namespace"`
	TaskQueue string `yaml:"task-queue"`
	APIKey    string `yaml:"api-key"`
	// TLS is implied by an API key or any of the files.
	TLS      bool   `yaml:"tls"`
	CAFile   string `yaml:"ca-file"`
	CertFile string `yaml:"cert-file"`
	KeyFile  string `yaml:"key-file"`
}
