package model

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/test/model/memory"
)

const (
	// sales is the namespace that every config replicates.
	sales = "sales"
	// moved is one that none does.
	moved = "moved"
	// cloneInfix is in the name of each drill's clone.
	cloneInfix = "_drill_"
	rpo        = 15 * time.Minute
	day        = 24 * time.Hour
)

// unusedStorage keeps a command from looking for credentials. Invocation.Store stands in for the server.
var unusedStorage = map[string]string{
	"s3.endpoint": "http://127.0.0.1:1", "s3.region": "us-east-1", "s3.access-key-id": "model", "s3.secret-access-key": "not-a-secret",
}

// site is a catalog and its warehouse.
type site struct {
	name, warehouse string
	catalog         *memory.Catalog
	backups         []map[string]string
	// rewound says that the catalog was put back at some time, so that its pointers may be older than its files.
	rewound bool
	// moments are the states that the catalog has been in, oldest first.
	moments []moment
}

// config is one icemirror.yaml.
type config struct {
	name, file          string
	source, destination *site
	// namespace holds the replicas.
	namespace string
	retain    time.Duration
	keep      keep
	grouped   bool
	// follow is follow-replacements.
	follow bool
	// outage hides the source from this config's commands.
	outage bool
	// names has the UUID of the replica that the config's commands last put at each place.
	names map[place]string
	// promotions has, by UUID, the last version of each table whose promotion no command has ended.
	promotions map[string]*version
	// paused is by the replica's folder.
	paused map[string]pause
	// safeUntil is when the locks may begin to run out.
	safeUntil time.Time
	points
	cuts
	outageRecord
}

// layouts are the ways in which configs and sites are put together.
var layouts = []struct {
	name   string
	weight int
	build  func(*world)
}{
	{"one config", 5, func(w *world) {
		w.link(w.newSite("A"), w.newSite("B"), sales)
	}},
	{"two sources on one warehouse", 2, func(w *world) {
		shared := w.newSite("B")
		w.link(w.newSite("A"), shared, "eu")
		w.link(w.newSite("U"), shared, "us")
	}},
	{"two replicas of one source", 1, func(w *world) {
		source, shared := w.newSite("A"), w.newSite("B")
		w.link(source, shared, sales)
		w.link(source, shared, "trial")
	}},
	{"a chain", 2, func(w *world) {
		first, middle := w.newSite("A"), w.newSite("B")
		w.link(first, middle, sales)
		w.link(middle, w.newSite("C"), sales)
	}},
}

func (w *world) newSite(name string) *site {
	s := &site{name: name, warehouse: "file://" + filepath.Join(w.home, name), catalog: &memory.Catalog{}}
	if w.lockPeriod > 0 {
		s.warehouse = "s3://site-" + strings.ToLower(name) + "/warehouse"
	}
	w.sites = append(w.sites, s)
	return s
}

func (w *world) link(source, destination *site, namespace string) {
	c := &config{source: source, destination: destination, namespace: namespace, points: newPoints()}
	c.names = map[place]string{}
	c.promotions = map[string]*version{}
	c.paused = map[string]pause{}
	c.name = source.name + ">" + destination.name + "." + namespace
	c.retain = oneOf(w, time.Hour, time.Hour, 7*day, 365*day)
	c.keep = oneOf(w, keep{}, keep{}, keep{Daily: 3}, keep{Daily: 10, Monthly: 2, Yearly: 2})
	c.grouped = w.chance(3)
	c.follow = w.chance(3)
	w.configs = append(w.configs, c)
}

func (w *world) writeConfig(c *config) {
	entry := map[string]any{"match": sales + ".*"}
	if c.namespace != sales {
		entry["as"] = c.namespace + ".*"
	}
	if c.grouped {
		entry["group"] = "checkout"
	}
	// No command gets to open these files, since Invocation.Catalog stands in for them.
	catalogOf := func(s *site) map[string]any {
		return map[string]any{"type": "sql", "uri": "sqlite:///" + filepath.Join(w.home, s.name+".db")}
	}
	source := map[string]any{"catalog": catalogOf(c.source)}
	destination := map[string]any{"catalog": catalogOf(c.destination), "warehouse": c.destination.warehouse}
	if w.lockPeriod > 0 {
		source["storage"], destination["storage"] = unusedStorage, unusedStorage
		destination["lock"] = map[string]any{"mode": "compliance", "period": w.lockPeriod.String()}
	}
	c.file = filepath.Join(w.home, w.newName("config")+".yaml")
	text, err := json.MarshalIndent(map[string]any{
		"source":              source,
		"destination":         destination,
		"tables":              []any{entry, "!" + sales + ".*" + cloneInfix + "*"},
		"state":               c.file + ".db",
		"retain":              c.retain.String(),
		"keep":                c.keep,
		"prune":               map[string]any{"every": (shift / 2).String()},
		"rpo":                 rpo.String(),
		"follow-replacements": c.follow,
	}, "", " ")
	w.must(err)
	w.must(os.WriteFile(c.file, text, 0o600))
	w.say("config %s: retain %s, keep %v, lock %s, grouped %t, follow-replacements %t",
		c.name, c.retain, c.keep, w.lockPeriod, c.grouped, c.follow)
}

// upstream is the config that replicates into this one's source, if there is one.
func (w *world) upstream(c *config) *config {
	for _, other := range w.configs {
		if other.destination == c.source {
			return other
		}
	}
	return nil
}

// place is a name in a site's catalog.
type place struct {
	site *site
	name string
}

func (p place) String() string { return p.site.name + ":" + p.name }

// in reports whether the place is directly in a namespace, and is no drill's clone.
func (p place) in(s *site, namespace string) bool {
	return p.site == s && strings.HasPrefix(p.name, namespace+".") && !strings.Contains(p.name, cloneInfix)
}

// lastLevel is what a table's names on the two sides have in common.
func lastLevel(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (c *config) atSource(table string) place { return place{c.source, sales + "." + lastLevel(table)} }

func (c *config) atDestination(table string) place {
	return place{c.destination, c.namespace + "." + lastLevel(table)}
}
