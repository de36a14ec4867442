package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

var scenarios = map[string][]func(*night){
	"Outage":             {outage, outageWithHalfASource, outageWithALostCatalog, outageWithDamage, outageWithDamageThroughout},
	"Bad data":           {badData, badDataRepairedByHand, badDataBeyondRepair, badDataAtTheReplica},
	"Ransomware":         {ransomware, ransomwareThatSparesTheCatalog},
	"Planned switchover": {switchover},
	"False alarm":        {falseAlarm, promotedTableRenamed},
	"Failback":           {comingHome},
	"A third site":       {thirdSite, thirdSiteTakesOver},
	"Two destinations":   {twoDestinations, twoDestinationsBothPromoted},
	"Drill":              {rehearsal},
}

var (
	anyCommand    = regexp.MustCompile("(?m)(?:^[ $]*|`)icemirror ([a-z]+(?: [^`\n]*)?)(?:`|$)")
	listedCommand = regexp.MustCompile("(?m)^icemirror ([a-z]+(?: [^`\n]*)?)$")
)

func commandsIn(text string, pattern *regexp.Regexp) (commands []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		commands = append(commands, match[1])
	}
	return commands
}

// TestRunbook requires that each section's scenarios run all of its commands and no others, and that
// the first runs those of the code blocks in the page's order.
func TestRunbook(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/runbook.md")
	must(t, err)
	sections := strings.Split(string(page), "\n## ")
	if len(sections) != 1+len(scenarios) {
		t.Errorf("the page has %d sections, and there are scenarios for %d", len(sections)-1, len(scenarios))
	}
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			var ran []string
			for _, scenario := range scenarios[title] {
				n := newNight(t, section)
				scenario(n)
				ran = append(ran, n.ran...)
			}
			if diff := cmp.Diff(distinct(commandsIn(section, anyCommand)), distinct(ran)); diff != "" {
				t.Errorf("commands (-on the page +run):\n%s", diff)
			}
			for _, command := range commandsIn(section, listedCommand) {
				at := slices.Index(ran, command)
				if at < 0 {
					t.Fatalf("%q was not run in the page's order", command)
				}
				ran = ran[at+1:]
			}
		})
	}
}

func distinct(commands []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(commands)))
}

const ordersTable = "sales.orders"

// night is an operator at the folder of a config whose one table is in sync, with two recovery points.
type night struct {
	*passtest.Pair
	t       *testing.T
	section string
	ran     []string
	orders  *tabletest.Table
	// point takes the place of POINT. Its current snapshot is snapshot, and its rows are earlier.
	point    string
	snapshot int64
	earlier  []tabletest.Row
	// firstFile is the source's oldest data file.
	firstFile string
	// vault, if set, is where commands run instead, and before takes the place of TIME.
	vault  *vault
	before string
}

func newNight(t *testing.T, section string) *night {
	n := &night{Pair: passtest.New(t), t: t, section: section}
	t.Chdir(n.Folder)
	n.ConfigFile("")
	n.orders = n.Table(ordersTable, tabletest.Options{})
	n.orders.Append(3)
	n.firstFile = strings.TrimPrefix(n.orders.Files().Data[0], "file://")
	expect(t, 0, "sync")
	n.markPoint()
	n.orders.Append(2)
	expect(t, 0, "sync")
	return n
}

// markPoint makes the latest recovery point the one to go back to.
func (n *night) markPoint() {
	n.point = lastPoint(n.t, []string{"restore", ordersTable, "--json"})
	n.snapshot, n.earlier = n.orders.Current(), n.orders.Rows()
}

// run types a command of the page. The promised words must be both in its output and on the page.
func (n *night) run(code int, command string, promised ...string) outcome {
	n.t.Helper()
	n.ran = append(n.ran, command)
	typed := strings.NewReplacer("POINT", n.point, "WAREHOUSE", n.Destination.Warehouse, "TIME", n.before).Replace(command)
	var got outcome
	if n.vault != nil {
		got = n.vault.run(code, typed)
	} else {
		got = expect(n.t, code, strings.Fields(typed)...)
	}
	n.t.Logf("$ icemirror %s\n%s%s", command, got.stderr, got.stdout)
	outcome{stdout: n.section}.says(n.t, promised...)
	return got.says(n.t, promised...)
}

// hide takes files and folders away, until the function that it returns is called.
func (n *night) hide(paths ...string) (restore func()) {
	move := func(from, to string) {
		for _, path := range paths {
			must(n.t, os.Rename(path+from, path+to))
		}
	}
	move("", ".hidden")
	return func() { move(".hidden", "") }
}

// loseSource leaves a folder in the catalog's place, since a SQLite file that is merely absent is an empty catalog.
func (n *night) loseSource() (restore func()) {
	show := n.hide("source", "source.db")
	must(n.t, os.Mkdir("source.db", 0o700))
	return func() {
		must(n.t, os.Remove("source.db"))
		show()
	}
}

func (n *night) open(side passtest.Side, name string) *tabletest.Table {
	return tabletest.Open(n.t, n.Disk, side.Catalog.Catalog, n.Name(name))
}

func (n *night) expectRows(side passtest.Side, name string, want []tabletest.Row) {
	n.t.Helper()
	if diff := cmp.Diff(want, n.open(side, name).Rows()); diff != "" {
		n.t.Fatalf("the rows of %s (-want +got):\n%s", name, diff)
	}
}

// dataFiles are the replica's, with the copy of firstFile first.
func (n *night) dataFiles() (paths []string) {
	for _, location := range n.open(n.Destination, ordersTable).Files().Data {
		if path := strings.TrimPrefix(location, "file://"); filepath.Base(path) == filepath.Base(n.firstFile) {
			paths = slices.Insert(paths, 0, path)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}
