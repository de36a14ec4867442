package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/demo"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/rehearse"
	"github.com/icemirror/icemirror/internal/test/compat"
	"github.com/icemirror/icemirror/verify"
)

const promises = "../../internal/test/compat/testdata/"

var updateRecords = flag.Bool("update", false, "add what is new to the records of the API, flags, keys, metrics and JSON fields")

func TestRecords(t *testing.T) {
	for name, lines := range map[string][]string{
		"api":     exportedAPI(t),
		"flags":   flagsOf(newRoot()),
		"config":  compat.Fields("", reflect.TypeFor[config.Config](), "yaml"),
		"metrics": metricNames(t),
		"json":    jsonFields(),
	} {
		if err := compat.Compare(promises+name+".txt", lines, *updateRecords); err != nil {
			t.Error(err)
		}
	}
}

func exportedAPI(t *testing.T) (all []string) {
	for _, name := range []string{"replicate", "rewrite", "state", "verify"} {
		lines, err := compat.API("../../" + name)
		must(t, err)
		all = append(all, lines...)
	}
	return all
}

func flagsOf(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
		}
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, flagsOf(child)...)
	}
	return lines
}

// metricNames reads the source, since a scrape lacks each metric that has no value yet.
func metricNames(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../../internal/monitor/*.go")
	must(t, err)
	literal := regexp.MustCompile(`"(icemirror_\w+)"`)
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		must(t, err)
		for _, match := range literal.FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

func jsonFields() (lines []string) {
	for command, output := range map[string]reflect.Type{
		"copy": reflect.TypeFor[copyOutput](), "demo": reflect.TypeFor[demo.Story](), "doctor": reflect.TypeFor[doctorOutput](),
		"init": reflect.TypeFor[initOutput](), "init --print-policies": reflect.TypeFor[policiesOutput](),
		"doctor --rehearse": reflect.TypeFor[rehearse.Report](),
		"drill":             reflect.TypeFor[drillOutput](), "failback": reflect.TypeFor[withChanges[*failback.Result]](), "keygen": reflect.TypeFor[keygenOutput](),
		"promote, restore": reflect.TypeFor[recoveryOutput](), "restore --list": reflect.TypeFor[pointsOutput](),
		"prune": reflect.TypeFor[pruneOutput](), "release": reflect.TypeFor[releaseOutput](),
		"report check": reflect.TypeFor[report.Checked](), "report period": reflect.TypeFor[report.Report](),
		"access": reflect.TypeFor[accessOutput](), "pause": reflect.TypeFor[pauseOutput](), "pin": reflect.TypeFor[pinOutput](),
		"restore --to-source": reflect.TypeFor[toSourceOutput](),
		"report export":       reflect.TypeFor[report.Exported](),
		"status":              reflect.TypeFor[status.Report](), "sync": reflect.TypeFor[syncOutput](),
		"verify": reflect.TypeFor[verify.Result](), "version": reflect.TypeFor[versionOutput](),
	} {
		lines = append(lines, compat.Fields(command+": ", output, "json")...)
	}
	return lines
}
