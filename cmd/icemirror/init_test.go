package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/store/s3/s3test"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// newcomer has a source with tables, and an empty folder for a config.
type newcomer struct {
	*passtest.Pair
	t              *testing.T
	folder, config string
	orders         *tabletest.Table
}

func newNewcomer(t *testing.T) newcomer {
	n := newcomer{Pair: passtest.New(t), t: t, folder: t.TempDir()}
	n.config = filepath.Join(n.folder, "icemirror.yaml")
	n.orders = n.Table("sales.orders", tabletest.Options{})
	n.orders.Append(2)
	n.Table("web.visits", tabletest.Options{}).Append(1)
	return n
}

func (n newcomer) catalogURI(side string) string {
	return "sqlite:///" + filepath.Join(n.Folder, side+".db")
}

// init runs with flags that work, unless more of them overrule those.
func (n newcomer) init(code int, more ...string) outcome {
	n.t.Helper()
	return expect(n.t, code, append([]string{
		"init", "-c", n.config, "--source-catalog", n.catalogURI("source"),
		"--destination-catalog", n.catalogURI("destination"), "--warehouse", n.Destination.Warehouse,
	}, more...)...)
}

func (n newcomer) expectFiles(want ...string) {
	n.t.Helper()
	entries, err := os.ReadDir(n.folder)
	must(n.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) {
		n.t.Errorf("the folder has %v, want %v", names, want)
	}
}

func (n newcomer) configText() string {
	text, err := os.ReadFile(n.config)
	must(n.t, err)
	return string(text)
}

func TestInitLeadsToAReplica(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	got := n.init(0, "--tables", "sales.*").
		says(t, "1 of 1 table selected  orders", "0 of 1 table selected  visits", "0 failures, 0 warnings")
	if !strings.HasSuffix(got.stdout, "\nNext: icemirror sync -c "+n.config+"\n") {
		t.Errorf("init printed:\n%s", got.stdout)
	}
	n.expectFiles("audit.key", "audit.key.pub", config.SchemaFile, "icemirror.yaml")
	expect(t, 0, "sync", "-c", n.config)
	n.Expect("sales.orders", n.orders.State())

	before := n.configText()
	n.init(1).says(t, "already exists")
	if n.configText() != before {
		t.Error("the config was changed")
	}
	second := decode[initOutput](t, n.init(0, "--json", "--tables", "web.*", "-c", filepath.Join(n.folder, "web.yaml")))
	if len(second.Written) != 1 || !second.Doctor.OK || len(second.Tables) != 2 {
		t.Errorf("a second config in the folder gave %+v", second)
	}
}

func TestInitUsesASecretWithoutShowingIt(t *testing.T) {
	t.Parallel()
	n, storage := newNewcomer(t), s3test.Start(t, "standby")
	const secret = "wJalr/hunter2"
	file := filepath.Join(n.Folder, ".pyiceberg.yaml")
	must(t, os.WriteFile(file, []byte("catalog:\n  standby:\n    echo: true\n    s3.endpoint: "+storage["s3.endpoint"]+
		"\n    s3.region: us-east-1\n    s3.access-key-id: hunter2\n    s3.secret-access-key: "+secret), 0o600))
	flags := []string{"--destination-from", file, "--warehouse", "s3://standby/lake"}
	got := n.init(0, flags...).says(t, ".pyiceberg.yaml: echo", `"arn:aws:s3:::standby/lake/*"`, "DESTINATION_S3_SECRET_ACCESS_KEY: the")
	all := got.stdout + got.stderr + n.configText()
	must(t, os.Remove(n.config))
	if all += n.init(0, append(flags, "--json")...).stdout; strings.Contains(all, "hunter2") {
		t.Errorf("a secret is in:\n%s", all)
	}
	expect(t, 0, "init", "--print-policies", "-c", n.config).says(t, "driller.json", "standby/lake/*/_icemirror-drill/*")
}

func TestInitKeepsAConfigThatCannotBeUsedYet(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	n.init(3, "--destination-endpoint", "http://127.0.0.1:1", "--warehouse", "s3://standby/lake").
		says(t, "orders", "replicator.json", "DESTINATION_S3_ACCESS_KEY_ID", "doctor could not check", "Next: icemirror doctor")
	must(t, os.Remove(n.config))
	n.init(3, "--tables", "absent.*").says(t, "Mend the failures", "Next: icemirror doctor")
}

func TestInitLeavesNothingHalfMade(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	expect(t, 2, "init", "-c", n.config).says(t, "--source-catalog")
	n.init(2, "--source-name", "prod").says(t, `one of ["default"]`)
	n.init(2, "--source-catalog", n.catalogURI("mistyped")).says(t, "mistyped.db")
	n.init(2, "--destination", "s3.path-style-access=perhaps").says(t, "true or false")
	n.init(1, "-c", filepath.Join(n.folder, "absent", "icemirror.yaml")).says(t, "folder must exist")
	n.init(1, "--signing-key", n.config).says(t, "nothing was written")
	n.expectFiles()

	must(t, os.WriteFile(filepath.Join(n.folder, "audit.key.pub"), nil, 0o600))
	n.init(1).says(t, "never overwritten")
	n.init(2, "--signing-key", filepath.Join(n.folder, "audit.key.pub")).says(t, "Ed25519")
	n.expectFiles("audit.key.pub")
}

// answer runs init as on a terminal.
func (n newcomer) answer(lines ...string) (asked string, err error) {
	var output bytes.Buffer
	cmd, c := &cobra.Command{}, &initCommand{globals: &globals{config: n.config}}
	c.doctor.Timeout = time.Minute
	cmd.SetContext(n.t.Context())
	cmd.SetIn(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	cmd.SetOut(&output)
	cmd.SetErr(&output)
	err = c.run(cmd, true)
	return output.String(), err
}

func TestInitAsksAgainAfterAMistake(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	// Each side is asked for a file, its catalog, that catalog's name, an endpoint and other settings.
	first := []string{
		"", n.catalogURI("source"), "prod", "", "",
		"", "'" + n.catalogURI("destination") + "'", "default", "", "",
		n.Destination.Warehouse,
	}
	if asked, err := n.answer(first...); err == nil || !strings.Contains(asked, `one of ["default"]`) {
		t.Errorf("answers that end early gave %v:\n%s", err, asked)
	}
	n.expectFiles()

	second := []string{"", "", "default", "", "", "", "", "", "", "", ""}
	asked, err := n.answer(slices.Concat(first, second, []string{"sales", "sales.*, \"!sales.`a,b`\""})...)
	if err != nil || !strings.Contains(asked, "write sales.* for a namespace") || !strings.Contains(n.configText(), "- \"!sales.`a,b`\"") {
		t.Fatalf("%v:\n%s", err, asked)
	}
	expect(t, 0, "sync", "-c", n.config)
	n.Expect("sales.orders", n.orders.State())
}

func TestInitOffersTheSourcesNameForASQLDestination(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	file := filepath.Join(n.Folder, "spark-defaults.conf")
	must(t, os.WriteFile(file, []byte("spark.sql.catalog.lake.type hadoop\nspark.sql.catalog.lake.warehouse "+n.Source.Warehouse), 0o600))
	asked, _ := n.answer(file, "", "", n.catalogURI("destination"), "", "", "", n.Destination.Warehouse, "")
	cfg, err := config.Load(n.config)
	if err != nil || cfg.Destination.Catalog["name"] != "lake" {
		t.Errorf("%v after:\n%s", err, asked)
	}
}

func TestNamingTheDestinationsCatalogLaterMovesTheReplicas(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	path := n.ConfigFile("")
	rename := func(old, with string) {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.Replace(text, []byte(old), []byte(with), 1), 0o600))
	}
	expect(t, 0, "sync", "-c", path)
	rename("destination:\n  catalog: {", "destination:\n  catalog: {name: prod, ")
	expect(t, 0, "sync", "-c", path)
	expect(t, 0, "verify", "-c", path)
}
