//go:build interop

package deploy_test

import (
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/config/policy"
	"github.com/icemirror/icemirror/internal/test/testbed"
)

func TestMinIOTakesThePoliciesThatInitPrintsAndTheySuffice(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	roots := map[string]map[string]string{"source": testbed.MinIO(t, "prod"), "destination": testbed.MinIO(t, "standby")}
	catalog := map[string]string{"type": "sql", "name": "prod", "uri": "sqlite:///" + filepath.Join(folder, "source.db")}
	world{t: t, source: site{"s3://prod/lake", always(catalog), always(roots["source"])}}.create(orders)

	var variables []string
	icemirror := func(code int, args ...string) []byte {
		t.Helper()
		cmd := testbed.Command(testbed.Binary(t), args...)
		var log strings.Builder
		cmd.Dir, cmd.Env, cmd.Stderr = folder, append(cmd.Env, variables...), &log
		out, err := cmd.Output()
		if cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%v: %v\n%s%s", args, err, out, &log)
		}
		return out
	}
	const user, password = "replication", "its-password"
	grant := func(output []byte, wanted func(name string) bool) {
		var printed struct{ Policies []policy.Policy }
		must(t, json.Unmarshal(output, &printed))
		for _, p := range printed.Policies {
			if name := strings.TrimSuffix(path.Base(p.File), ".json"); wanted(name) {
				testbed.MC(t, roots[p.Side], "admin", "policy", "create", "test", name, write(t, filepath.Join(folder, name), p.Text))
				testbed.MC(t, roots[p.Side], "admin", "policy", "attach", "test", name, "--user", user)
			}
		}
	}

	// The users do not exist until the policies do, so doctor cannot run yet.
	output := icemirror(3, "init", "--json",
		"--source-catalog", "sqlite:///source.db", "--source-name", "prod", "--source-endpoint", roots["source"]["s3.endpoint"],
		"--destination-catalog", "sqlite:///standby.db", "--destination-endpoint", roots["destination"]["s3.endpoint"],
		"--warehouse", "s3://standby/our replicas/eu")
	for side, root := range roots {
		testbed.MC(t, root, "admin", "user", "add", "test", user, password)
		prefix := strings.ToUpper(side)
		variables = append(variables, prefix+"_S3_ACCESS_KEY_ID="+user, prefix+"_S3_SECRET_ACCESS_KEY="+password)
	}
	grant(output, func(string) bool { return true })
	if out := string(icemirror(0, "doctor")); !strings.Contains(out, "0 failures, 0 warnings") {
		t.Errorf("doctor printed:\n%s", out)
	}
	icemirror(0, "sync")
	icemirror(0, "prune", "--yes")

	grant(icemirror(0, "init", "--print-policies", "--json"), func(name string) bool { return name == "driller" })
	icemirror(0, "drill")
}
