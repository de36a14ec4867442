package policy

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/config"
)

func policiesFor(t *testing.T, sides string, jobs Jobs, sourceFiles ...string) map[string]Policy {
	t.Helper()
	cfg, err := config.Parse("icemirror.yaml", []byte(sides+"\ntables: ['*']"), nil)
	if err != nil {
		t.Fatal(err)
	}
	all, err := For(cfg, sourceFiles, jobs)
	if err != nil {
		t.Fatal(err)
	}
	byFile := map[string]Policy{}
	for _, p := range all {
		if byFile[p.Side+" "+p.File] = p; path.Ext(p.File) == ".json" && !json.Valid([]byte(p.Text)) {
			t.Errorf("%s is not JSON:\n%s", p.File, p.Text)
		}
	}
	return byFile
}

func expect(t *testing.T, p Policy, unfilled []string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.Text, part) {
			t.Errorf("%s is not in %s:\n%s", part, p.File, p.Text)
		}
	}
	if !slices.Equal(p.Unfilled, unfilled) {
		t.Errorf("%s leaves %v, want %v", p.File, p.Unfilled, unfilled)
	}
}

func TestEachSideGetsThePoliciesOfItsServices(t *testing.T) {
	const source = "source: {catalog: {type: hadoop, warehouse: /prod}}\n"
	const onS3 = "minio/pruner.json minio/replicator.json"
	for _, c := range []struct{ destination, want string }{
		{"{catalog: {type: glue}, warehouse: /dr}", ""},
		{"{catalog: {type: glue}, warehouse: 's3://dr/w'}", "aws/pruner.json aws/replicator.json"},
		{"{catalog: {type: glue}, warehouse: 's3://dr/w', storage: {s3.endpoint: 'http://m'}}", onS3},
		{"{catalog: {uri: 'thrift://a'}, warehouse: 's3://dr/w'}", onS3},
		{"{catalog: {type: s3tables}, warehouse: 's3://dr/w'}", "aws/s3tables-pruner.json aws/s3tables-replicator.json " + onS3},
		{"{catalog: {type: hadoop}, warehouse: 's3://d', lock: {mode: compliance, period: 1d}}",
			"minio/locks-pruner.json minio/locks-replicator.json " + onS3},
		{"{catalog: {type: hadoop}, warehouse: 'abfss://c@a.dfs.core.windows.net/w'}",
			"azure/pruner.condition.txt azure/pruner.json azure/replicator.json"},
		{"{catalog: {type: hadoop}, warehouse: 'gs://dr/w'}",
			"gcp/creator.yaml gcp/pruner-create.condition.yaml gcp/pruner.yaml gcp/replicator.yaml gcp/temporary-parts.condition.yaml"},
	} {
		var files []string
		for _, p := range policiesFor(t, source+"destination: "+c.destination, Replication) {
			files = append(files, p.File)
		}
		slices.Sort(files)
		if diff := cmp.Diff(c.want, strings.Join(files, " ")); diff != "" {
			t.Errorf("%s:\n%s", c.destination, diff)
		}
	}
}

func TestAWSNamesAreFilledIn(t *testing.T) {
	got := policiesFor(t, `
source: {catalog: {type: glue, client.region: us-east-1}}
destination:
  catalog: {type: glue, glue.region: us-west-2, glue.role-arn: "arn:aws:iam::210987654321:role/dr"}
  warehouse: s3a://acme-dr/lake/eu/`, All, "s3://b/t/1.json", "s3a://a/t/1.json", "s3://b/u/1.json")
	expect(t, got["source aws/source-reader.json"], []string{"SOURCE_ACCOUNT"},
		`["arn:aws:s3:::a/*", "arn:aws:s3:::b/*"]`, `["arn:aws:s3:::a", "arn:aws:s3:::b"]`, "glue:us-east-1:SOURCE_ACCOUNT:catalog")
	expect(t, got["destination aws/pruner.json"], nil,
		`"arn:aws:s3:::acme-dr/lake/eu/*/_icemirror/*"`, `["arn:aws:s3:::acme-dr"]`, "glue:us-west-2:210987654321:catalog")
	for _, p := range got {
		if p.Side == "destination" && (strings.Contains(p.Text, "REPLICA_") || strings.Contains(p.Text, "/warehouse")) {
			t.Errorf("%s is not filled in:\n%s", p.File, p.Text)
		}
	}

	got = policiesFor(t, `
source: {catalog: {type: glue}}
destination: {catalog: {type: s3tables, warehouse: "arn:aws:s3tables:eu-west-1:111122223333:bucket/dr"}, warehouse: "s3://r"}`, Replication)
	expect(t, got["source aws/source-reader.json"], []string{"SOURCE_ACCOUNT", "SOURCE_BUCKET", "SOURCE_REGION"})
	expect(t, got["destination aws/s3tables-replicator.json"], nil, "arn:aws:s3tables:eu-west-1:111122223333:bucket/dr/table/*")
}

func TestAFoldersNameNeverWidensAPolicy(t *testing.T) {
	const sides = "source: {catalog: {type: hadoop, warehouse: /prod}}\ndestination:\n  catalog: {type: hadoop}\n  warehouse: "
	const replicator = "destination minio/replicator.json"
	unfilled := []string{"WAREHOUSE_FOLDER"}
	for folder, want := range map[string]string{
		"": `dr/*"`, "/REPLICA_REGION": `dr/REPLICA_REGION/*"`, `/é "x"`: `dr/é \"x\"/*"`,
	} {
		expect(t, policiesFor(t, sides+"s3://dr"+folder, Replication)[replicator], nil, want)
	}
	for _, folder := range []string{"a*", "a?", "$${aws:username}"} {
		expect(t, policiesFor(t, sides+"s3://dr/"+folder, Replication)[replicator], unfilled, "dr/WAREHOUSE_FOLDER/*")
	}
	const azure, condition = sides + "abfss://c@a.dfs.core.windows.net/", "destination azure/pruner.condition.txt"
	expect(t, policiesFor(t, azure+"lake", Replication)[condition], nil, "'lake/*/_icemirror/*'")
	expect(t, policiesFor(t, azure+"a'b", Replication)[condition], unfilled, "'WAREHOUSE_FOLDER/*/_icemirror/*'")
}
