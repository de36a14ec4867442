package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const root = "../../../"

type importRule struct {
	Files []string
	Deny  []struct{ Pkg string }
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(root + path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func importRules(t *testing.T) map[string]importRule {
	var config struct {
		Linters struct {
			Settings struct {
				Depguard struct{ Rules map[string]importRule }
			}
		}
	}
	if err := yaml.Unmarshal(read(t, ".golangci.yml"), &config); err != nil {
		t.Fatal(err)
	}
	return config.Linters.Settings.Depguard.Rules
}

// foldersIn expands a pattern such as **/internal/{a,b}/**.
func foldersIn(pattern string) (folders []string) {
	parent, names, _ := strings.Cut(strings.Trim(pattern, "!*/}"), "{")
	for name := range strings.SplitSeq(names, ",") {
		folders = append(folders, parent+name)
	}
	return folders
}

// The linter says nothing of a rule that matches no file, as after a folder has moved.
func TestEveryImportRuleNamesFoldersThatExist(t *testing.T) {
	for name, rule := range importRules(t) {
		var folders []string
		for _, pattern := range slices.DeleteFunc(rule.Files, func(pattern string) bool { return pattern == "!$test" }) {
			folders = append(folders, foldersIn(pattern)...)
		}
		for _, denied := range rule.Deny {
			if folder, ours := strings.CutPrefix(denied.Pkg, "github.com/icemirror/icemirror/"); ours {
				folders = append(folders, folder)
			}
		}
		for _, folder := range folders {
			if _, err := os.Stat(root + folder); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestTheLinterEnforcesTheOrderInTheDocs(t *testing.T) {
	_, layout, _ := strings.Cut(string(read(t, "docs/dev/architecture.md")), "## Layout")
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(layout, -1) {
		order = append(order, "internal/"+row[1])
	}
	entries, err := os.ReadDir(root + "internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !slices.Contains(order, "internal/"+entry.Name()) && entry.Name() != "test" {
			t.Errorf("internal/%s has no place in the order", entry.Name())
		}
	}
	rules := importRules(t)
	for i, folder := range order[:len(order)-1] {
		rule := rules["below-"+filepath.Base(folder)]
		if len(rule.Deny) != 1 || !strings.HasSuffix(rule.Deny[0].Pkg, folder) || !slices.Equal(foldersIn(rule.Files[0]), order[i+1:]) {
			t.Errorf("nothing keeps %v from importing %s: %+v", order[i+1:], folder, rule)
		}
	}
}
