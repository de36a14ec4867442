// Package policy fills the access policies of deploy/policies with a config's names.
package policy

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/deploy/policies"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// Policy is one file, filled in.
type Policy struct {
	// Side is "source" or "destination".
	Side string `json:"side"`
	// File is the path below deploy/policies.
	File string `json:"file"`
	Text string `json:"text"`
	// Unfilled are the words in capitals that the config gives no value for.
	Unfilled []string `json:"unfilled,omitempty"`
}

// Jobs names policies for each side.
type Jobs struct{ source, destination []string }

var (
	// Replication is what `icemirror run` needs.
	Replication = Jobs{[]string{"source-reader"}, []string{"replicator", "pruner"}}
	// All adds the jobs of an audit and a recovery.
	All = Jobs{
		[]string{"source-reader", "source-failback", "source-rehearsal"},
		[]string{"replicator", "pruner", "auditor", "driller", "promoter", "failback"},
	}
)

// s3TablesPolicy has the second policy that each job needs in S3 Tables.
var s3TablesPolicy = map[string]string{
	"replicator": "replicator", "promoter": "replicator", "failback": "replicator",
	"auditor": "reader", "driller": "reader", "pruner": "pruner",
	"source-reader": "source-reader", "source-failback": "source-failback",
}

// side is where one side's policies apply.
type side struct {
	role             string
	catalog, storage config.Properties
	// folders are those that its files are in.
	folders []string
	locked  bool
}

// For returns the policies of some jobs. Local disk has none. SourceFiles show which buckets the source's tables are in.
func For(cfg *config.Config, sourceFiles []string, jobs Jobs) ([]Policy, error) {
	source := side{role: "source", catalog: cfg.Source.Catalog, storage: cfg.Source.Storage, folders: sourceFiles}
	if len(sourceFiles) == 0 {
		source.folders = []string{cfg.Source.Catalog["warehouse"]}
	}
	destination := side{
		role: "destination", catalog: cfg.Destination.Catalog, storage: cfg.Destination.Storage,
		folders: []string{cfg.Destination.Warehouse}, locked: cfg.Destination.Lock.IsOn(),
	}
	if destination.catalog["type"] == "hadoop" {
		destination.folders = append(destination.folders, destination.catalog["warehouse"])
	}
	atSource, err := source.policies(jobs.source)
	if err != nil {
		return nil, err
	}
	atDestination, err := destination.policies(jobs.destination)
	return append(atSource, atDestination...), err
}

func (s side) policies(jobs []string) (all []Policy, err error) {
	for _, pattern := range s.filePatterns(jobs) {
		files, err := fs.Glob(policies.Files, pattern)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if slices.ContainsFunc(all, func(p Policy) bool { return p.File == file }) {
				continue
			}
			text, err := policies.Files.ReadFile(file)
			if err != nil {
				return nil, err
			}
			filled, unfilled := s.fill(string(text))
			all = append(all, Policy{s.role, file, filled, unfilled})
		}
	}
	return all, nil
}

// filePatterns match the jobs' policies, and the conditions that go with them.
func (s side) filePatterns(jobs []string) (patterns []string) {
	for _, job := range jobs {
		for _, cloud := range s.clouds() {
			patterns = append(patterns, cloud+"/"+job+".*", cloud+"/"+job+"-*.condition.*")
			if s.locked {
				patterns = append(patterns, cloud+"/locks-"+job+"*")
			}
			if cloud == "gcp" && job != "source-reader" {
				patterns = append(patterns, "gcp/pruner.yaml", "gcp/creator.yaml", "gcp/temporary-parts.*")
			}
		}
		if second := s3TablesPolicy[job]; second != "" && s.catalog["type"] == "s3tables" {
			patterns = append(patterns, "aws/s3tables-"+second+".json")
		}
	}
	return patterns
}

// clouds returns the folders of deploy/policies that suit the side's stores.
func (s side) clouds() (clouds []string) {
	if s.role == "source" && s.catalog["type"] == "s3tables" {
		return nil // Its files are in the table bucket, which the second policy covers.
	}
	known := false
	for _, folder := range s.folders {
		scheme := uri.Parse(folder).Scheme
		known = known || scheme != ""
		switch scheme {
		case uri.S3:
			clouds = append(clouds, s.s3Cloud())
		case uri.GCS:
			clouds = append(clouds, "gcp")
		case uri.Azure:
			clouds = append(clouds, "azure")
		}
	}
	if !known && (s.catalog["type"] == "glue" || s.storage["s3.endpoint"] != "") {
		return []string{s.s3Cloud()}
	}
	slices.Sort(clouds)
	return slices.Compact(clouds)
}

// s3Cloud chooses MinIO's policies even on AWS if there is no Glue catalog, since they are AWS's without the Glue statements.
func (s side) s3Cloud() string {
	endpoint := s.storage["s3.endpoint"]
	if s.catalog["type"] == "glue" && (endpoint == "" || strings.Contains(endpoint, ".amazonaws.com")) {
		return "aws"
	}
	return "minio"
}
