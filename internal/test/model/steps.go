package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// step is something that can happen next to a config's tables.
type step struct {
	// following and promoted are its weights while none of the config's tables is promoted, and while one is.
	following, promoted int
	// staple steps are in every history. Each history leaves out some of the others, and has more of the rest.
	staple bool
	do     func(*world, *config)
}

var steps = []step{
	// Commands. Words in capitals are filled in, and what stands in brackets may be left out.
	{24, 4, true, command("sync [TABLE]")},
	{6, 3, false, replicate},
	{4, 2, false, command("verify [TABLE]", "verify --level content", "verify --offline")},
	{2, 1, false, command("verify --repair", "verify --level content --repair")},
	{2, 2, false, command("status [TABLE]")},
	{5, 2, false, checkStatus},
	{3, 1, false, command("drill [TABLE]")},
	{3, 1, false, command("drill TABLE --keep", "drill --keep")},
	{2, 1, false, command("drill --clean")},
	{10, 2, true, command("promote --without-source", "promote --without-source", "promote [TABLE]", "promote --planned")},
	{2, 1, false, command("promote TABLE --split-group [--without-source]")},
	{1, 8, false, command("promote [TABLE] --undo")},
	{3, 1, false, command("restore TABLE --at AGE [--split-group]", "restore * --at AGE")},
	{2, 1, false, command("restore TABLE --snapshot SNAPSHOT [--split-group]")},
	{5, 2, false, command("restore TABLE --snapshot SNAPSHOT --as NEW [--split-group]", "restore * --at AGE --as NEW")},
	{3, 1, false, command("restore TABLE --point POINT [--split-group]", "restore TABLE --point POINT --as NEW [--split-group]")},
	{5, 1, false, command("restore TABLE --point POINT --to-source [--split-group] [--rehash]")},
	{1, 1, false, command("restore [TABLE] --register")},
	{2, 1, false, command("pause [TABLE]")},
	{3, 1, false, command(
		"pin TABLE --point POINT --name CASE --reason notice --until 72h",
		"pin TABLE --point POINT --name CASE --reason notice",
	)},
	{1, 1, false, command("retire TABLE --reason request")},
	{1, 1, false, command("prune TABLE --erase --reason request")},
	{2, 0, false, forget},
	{4, 1, false, command("release TABLE [--drop-pins]", "release TABLE [--drop-pins]", "release --paused")},
	{1, 1, false, releasePin},
	{8, 3, true, command("prune [TABLE]", "prune *")},
	{1, 12, true, command("failback [TABLE] [--rehash]", "failback [--repair]")},
	{1, 16, true, command("failback [TABLE] --finish", "failback --finish", "failback --finish [--rehash] [--repair]")},
	{0, 5, true, failBackWithConsent},
	{3, 3, false, followAdvice},

	// Writers and engines.
	{24, 8, true, onOne(sourcePrimary, (*world).commit)},
	{0, 18, true, onOne(promoted, (*world).commit)},
	{1, 1, false, onOne(anyReplica, (*world).commit)},
	{2, 1, false, onOne(clone, func(w *world, at place) { w.write(at, "append", 0, appendRow) })},
	{2, 4, false, onOne(maintained, (*world).removeOrphans)},

	// Users, while tables are promoted.
	{1, 4, false, createInOutage},
	{0, 4, false, renameInOutage},
	{0, 3, false, dropInOutage},
	{0, 14, true, changeAndFailBack},
	{1, 4, false, onOne(inUse, (*world).commit)},

	// Admins and accidents.
	{2, 1, false, onOne(sourceTable, func(w *world, at place) { w.rename(at, place{at.site, sales + "." + oneOf(w, tableNames...)}) })},
	{1, 1, false, onOne(sourceTable, remove)},
	{2, 1, false, onOne(sourceTable, recreate)},
	{1, 0, false, createTable},
	{1, 2, false, onOne(destinationTable, remove)},
	{1, 1, false, onOne(destinationTable, recreate)},
	{5, 5, false, onOne(setApart, remove)},
	{1, 0, false, onOne(destinationReplica, (*world).promoteByHand)},
	{1, 0, false, onOne(destinationReplica, (*world).loseFile)},
	{1, 0, false, onOne(destinationReplica, (*world).garble)},
	{0, 2, false, onOne(oldPrimary, (*world).loseFile)},
	{0, 2, false, onOne(oldPrimary, (*world).garble)},
	{1, 1, false, func(w *world, c *config) { w.putBack(c.source, 1+w.random.IntN(8)) }},
	{1, 2, false, func(w *world, c *config) { w.putBack(c.destination, 1+w.random.IntN(8)) }},
	{1, 1, false, loseCatalog},
	{1, 1, false, loseStateFile},
	{2, 1, false, withholdGrants},
	{1, 2, false, damageRegistration},
	{6, 4, true, ransom},
	{2, 1, false, beginOutage},
	{9, 4, true, letTimePass},
}

// command runs one of some command lines.
func command(lines ...string) func(*world, *config) {
	return func(w *world, c *config) {
		table := w.someTable(c)
		var args []string
		for word := range strings.FieldsSeq(oneOf(w, lines...)) {
			if strings.HasPrefix(word, "[") && !w.chance(3) {
				continue
			}
			args = append(args, w.fillIn(c, strings.Trim(word, "[]"), table))
		}
		w.runWithMishaps(c, args...)
	}
}

func (w *world) someTable(c *config) string {
	all := w.look()
	places := append(all.in(c.source, sales), all.in(c.destination, c.namespace)...)
	if len(places) == 0 {
		return tableNames[0]
	}
	return lastLevel(oneOf(w, places...).name)
}

func (w *world) fillIn(c *config, word, table string) string {
	switch word {
	case "TABLE":
		return c.atSource(table).name
	case "AGE":
		return oneOf(w, "0s", "0s", "10s", "1m", "2h")
	case "NEW":
		return w.newName("saved") + ".*"
	case "CASE":
		return w.newName("case")
	case "POINT":
		ofOthers := func(point listedPoint) bool { return lastLevel(point.Table) != table }
		if points := slices.DeleteFunc(w.listPoints(c), ofOthers); len(points) > 0 {
			return oneOf(w, points...).ID
		}
		return "000000000000"
	case "SNAPSHOT":
		replica := w.at(c.atDestination(table))
		ofOthers := func(location string) bool { return replica == nil || !strings.HasPrefix(location, replica.Folder+"/") }
		if points := slices.DeleteFunc(slices.Clone(c.published), ofOthers); len(points) > 0 {
			return strconv.FormatInt(w.currentOf[oneOf(w, points...)], 10)
		}
		return "1"
	}
	return word
}

// filter chooses among the tables of all catalogs.
type filter func(w *world, c *config, at place, v *version) bool

// onOne acts on one of the tables that a filter lets through, if there is any.
func onOne(choose filter, act func(*world, place)) func(*world, *config) {
	return func(w *world, c *config) {
		if places := w.look().where(func(at place, v *version) bool { return choose(w, c, at, v) }); len(places) > 0 {
			act(w, oneOf(w, places...))
		}
	}
}

func sourceTable(_ *world, c *config, at place, _ *version) bool { return at.in(c.source, sales) }

func destinationTable(_ *world, c *config, at place, _ *version) bool {
	return at.in(c.destination, c.namespace)
}

// sourcePrimary is at the head of the chain, if the config's own source is a replica.
func sourcePrimary(w *world, c *config, at place, v *version) bool {
	upstream := w.upstream(c)
	return v.isPrimary() && (at.in(c.source, sales) || upstream != nil && at.in(upstream.source, sales))
}

func oldPrimary(w *world, c *config, at place, _ *version) bool {
	return at.in(c.source, sales) && w.at(c.atDestination(at.name)).isPrimary()
}

func promoted(_ *world, c *config, at place, v *version) bool {
	return at.in(c.destination, c.namespace) && v.role() == metadata.RolePrimary
}

func destinationReplica(_ *world, c *config, at place, v *version) bool {
	return at.in(c.destination, c.namespace) && v.isReplica()
}

func anyReplica(_ *world, c *config, at place, v *version) bool {
	return v.isReplica() && (at.in(c.source, sales) || at.in(c.destination, c.namespace))
}

func maintained(_ *world, _ *config, _ place, v *version) bool { return v.mayDelete() && v.whole() }

func clone(_ *world, _ *config, _ place, v *version) bool { return v.role() == metadata.RoleRestored }

// setApart are restored tables, kept clones and stranded tables.
func setApart(w *world, _ *config, _ place, v *version) bool {
	return v.role() == metadata.RoleRestored || v.role() == roleStranded || w.keptClones[v.UUID]
}

// remove takes a table from its name. Purging what is not a primary is the rarer mistake.
func remove(w *world, at place) {
	v := w.at(at)
	switch n := w.random.IntN(6); {
	case n == 0 || n < 3 && (v.mayDelete() || v.role() == roleStranded):
		w.purge(at)
	case n == 3:
		w.drop(at)
	default:
		w.moveAway(at)
	}
}

func recreate(w *world, at place) {
	remove(w, at)
	w.create(at)
}

func createTable(w *world, c *config) {
	if at := c.atSource(oneOf(w, tableNames...)); w.at(at) == nil && w.upstream(c) == nil {
		w.create(at)
	}
}

func beginOutage(w *world, c *config) {
	w.say("%s: the source is down", c.name)
	c.outage = true
}

func (w *world) endOutage(c *config) {
	if c.outage {
		w.say("%s: the source is back", c.name)
		c.outage = false
	}
}

func letTimePass(w *world, c *config) {
	// A paused process would wake with its clock behind by more than any lease allows for.
	if slices.ContainsFunc(w.waiting, func(p *process) bool { return !p.prompted }) {
		return
	}
	w.wait(oneOf(w, 30*time.Minute, 30*time.Minute, 2*time.Hour, 2*day, min(c.retain, 7*day)+time.Hour))
}

func (w *world) wait(d time.Duration) {
	w.say("%s pass", d)
	w.keepCurrent(d)
	w.pass(d)
	w.afterPeople()
}
