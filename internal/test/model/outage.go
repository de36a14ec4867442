package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// While tables are promoted, their users create, rename and drop tables at the destination.

// outageNames has one that no source begins with.
var outageNames = append(slices.Clone(tableNames), "refunds")

// newcomer is a table that was created at a destination.
type newcomer struct {
	// of is the config whose namespace it was created in, and early says that none of that one's tables was promoted.
	of    *config
	early bool
	// owed says that it was created in the midst of a promotion which receipts record, and that no other has begun since.
	owed bool
}

// outageRecord is what has happened to a config's promotions.
type outageRecord struct {
	// dropped are the names at the destination that users have dropped since the operator last asked them.
	dropped []string
	// everPromoted says that a promotion may have begun, and everNamed that a failback has been given a whole name.
	everPromoted, everNamed bool
}

// noteCreated follows an engine's creation of any table.
func (w *world) noteCreated(at place) {
	for _, c := range w.configs {
		if !at.in(c.destination, c.namespace) {
			continue
		}
		live := w.look().where(func(other place, v *version) bool {
			return promoted(w, c, other, v) && c.promotions[v.UUID] != nil && w.unknown[other] == ""
		})
		sure := len(live) > 0 && len(w.waiting) == 0 && !c.destination.rewound
		w.newcomers[w.at(at).UUID] = newcomer{of: c, early: !c.everPromoted, owed: sure}
	}
}

// notePromoter is for a command that may begin a promotion, even if it dies before it moves a pointer.
func (w *world) notePromoter(p *process) {
	if p.args[0] != "promote" || len(p.writes) == 0 {
		return
	}
	p.config.everPromoted = true
	for uuid, table := range w.newcomers {
		table.owed = table.owed && table.of != p.config
		w.newcomers[uuid] = table
	}
}

// inUse are the primaries in a config's namespace at the destination.
func inUse(w *world, c *config, at place, v *version) bool {
	return at.in(c.destination, c.namespace) && v.isPrimary() && (v.role() != "" || w.newcomers[v.UUID].of == c)
}

func createInOutage(w *world, c *config) {
	if at := c.atDestination(oneOf(w, outageNames...)); w.at(at) == nil {
		w.create(at)
	}
}

// renameInOutage swaps two names if the new one is taken.
func renameInOutage(w *world, c *config) {
	onOne(inUse, func(w *world, from place) {
		to := c.atDestination(oneOf(w, outageNames...))
		if other := w.at(to); other == nil {
			w.rename(from, to)
		} else if to != from && inUse(w, c, to, other) {
			spare := place{from.site, w.newName(moved + ".t")}
			w.rename(from, spare)
			w.rename(to, from)
			w.rename(spare, to)
		}
	})(w, c)
}

func dropInOutage(w *world, c *config) {
	onOne(inUse, func(w *world, at place) {
		if w.chance(3) {
			w.purge(at)
		} else {
			w.drop(at)
		}
		c.dropped = append(c.dropped, at.name)
		if w.chance(2) {
			w.create(at)
		}
	})(w, c)
}

// changeAndFailBack keeps the changes close to a failback, which most other steps would put out of reach.
func changeAndFailBack(w *world, c *config) {
	for range 1 + w.random.IntN(3) {
		oneOf(w, createInOutage, renameInOutage, dropInOutage, onOne(inUse, (*world).commit))(w, c)
	}
	failBackWithConsent(w, c)
}

// failBackWithConsent mostly names what was dropped, and sometimes a table that was not.
func failBackWithConsent(w *world, c *config) {
	args := []string{"failback"}
	if !w.chance(3) {
		args = append(args, "--finish")
	}
	names := slices.Compact(slices.Sorted(slices.Values(c.dropped)))
	if len(names) == 0 || w.chance(5) {
		names = append(names, c.atSource(w.someTable(c)).name)
	}
	for _, name := range names {
		args = append(args, "--drop", name)
	}
	w.runWithMishaps(c, args...)
	if w.chance(2) {
		c.dropped = nil
	}
}

// consents reports whether --drop has a name that a table has had.
func (p *process) consents(uuid string) bool {
	for i, arg := range p.args {
		if arg == "--drop" && p.world.called[tableName{uuid, lastLevel(p.args[i+1])}] {
			return true
		}
	}
	return false
}

// primariesOf returns where a config's destination has a table as a primary of that config's.
func (w *world) primariesOf(c *config, all view, uuid string) []place {
	return all.where(func(at place, v *version) bool {
		return at.site == c.destination && v.isPrimary() && v.UUID == uuid && (w.owners[v.Folder] == c || w.newcomers[uuid].of == c)
	})
}

// judgeSourceDrop is for a name that a failback takes from the source.
func (w *world) judgeSourceDrop(m move) {
	p, c := m.by, m.by.config
	w.tally["drops at the source"]++
	if !p.consents(m.from.UUID) {
		w.violate("a table was dropped at the source unasked", "`%s` dropped %s", p, m.at)
	}
	// No drop is conditional, so what changes while the process stands at that very call is not its fault.
	if alive := w.primariesOf(c, w.look(), m.from.UUID); len(alive) > 0 && !p.stopped {
		w.violate("a table was dropped at the source, and lives at the destination", "`%s` dropped %s, which is %s", p, m.at, alive[0])
	}
	// Whoever dropped the promoted table agreed to lose the rows that it had, and no others.
	unseen := w.rows(m.from)
	for _, v := range w.versions {
		if v.err == nil && v.UUID == m.from.UUID && uri.Within(v.Folder, c.destination.warehouse) {
			unseen = without(unseen, w.rows(v))
		}
	}
	if !p.stopped {
		w.checkKept(m, slices.DeleteFunc(unseen, func(r row) bool { return w.deleted[r] }))
	}
	p.unlisted = append(p.unlisted, m)
}

// checkNothingPurged wants what a process has dropped at the source to be readable by its metadata file.
func (p *process) checkNothingPurged() {
	for _, m := range p.unlisted {
		p.world.checkStillReads(m.at, m.from)
	}
	p.unlisted = nil
}

// judgeSourceCreation is for a name that a failback gives to the source.
func (w *world) judgeSourceCreation(m move) {
	p, c := m.by, m.by.config
	if m.to.role() == roleStranded || m.to.err != nil {
		return
	}
	table, isNew := w.newcomers[m.to.UUID]
	switch {
	case !isNew && w.setApartEver(m.to.UUID):
		w.violate("a failback took a table that was not new", "`%s` made %s of a clone or a stranded table", p, m.at)
	case !isNew, table.of != c && w.hasReplicaOf(c, m.to.UUID):
	case table.of != c && w.upstream(table.of) != c && w.upstream(c) != table.of:
		w.violate("a failback took a table that was not new", "`%s` made %s of a table of %s", p, m.at, table.of.name)
	case table.of == c && table.early && !c.everNamed:
		w.violate("a failback took a table that was not new", "`%s` made %s of one that is older than any promotion", p, m.at)
	default:
		w.tally["new tables that came home"]++
	}
}

func (w *world) setApartEver(uuid string) bool {
	for _, v := range w.versions {
		if v.err == nil && v.UUID == uuid && slices.Contains([]string{metadata.RoleRestored, metadata.RoleDrill, roleStranded}, v.role()) {
			return true
		}
	}
	return false
}

// judgeSourceRename wants the name that the destination has for the table, or one on the way there.
func (w *world) judgeSourceRename(p *process, to place, v *version) {
	w.tally["renames at the source"]++
	name, _, _ := strings.Cut(lastLevel(to.name), "_renaming_")
	// No rename is conditional either. A process that stood at that very call must undo it.
	if p.struck.op == "rename" && v.err == nil && !w.called[tableName{v.UUID, name}] {
		p.misnamed = append(p.misnamed, to)
	} else if v.err == nil && !w.called[tableName{v.UUID, name}] {
		w.violate("a table was renamed at the source unasked", "`%s` made it %s", p, to)
	}
}

// claimChanged checks what a failback says of a table's name, beside what it says of its rows.
func claimChanged(p *process, r result) {
	w, c := p.world, p.config
	source, destination := w.at(c.atSource(r.Table)), w.at(c.atDestination(r.Table))
	if r.Change == "created" && strings.Contains(strings.Join(r.Warnings, "\n"), "the source has renamed it") {
		// An earlier failback brought it home, and an admin has moved it since.
		source, _ = p.pair(r)
	}
	switch {
	case r.Status == "dropped":
		if source != nil && source.err == nil && p.consents(source.UUID) && w.droppedFrom(c, source.UUID) {
			p.untrue(r, "the source still has %s", w.describe(source))
		}
	case r.Change == "" || r.Status != "following" && r.Status != "finished" || p.prompted:
	case source == nil || destination == nil || source.UUID != destination.UUID:
		p.untrue(r, "it was %s, and the source has %s, and the destination %s", r.Change, w.describe(source), w.describe(destination))
	case r.Change == "created" && r.Status == "finished":
		if before := p.before[c.atDestination(r.Table)]; before != nil && before.isPrimary() && before.Folder != destination.Folder {
			w.violate("a new table was copied twice", "%s went from %s to %s", r.Table, before.Folder, destination.Folder)
		}
	}
}

func (w *world) hasReplicaOf(c *config, uuid string) bool {
	for folder, owner := range w.owners {
		if owner == c && w.tableIn[folder] == uuid {
			return true
		}
	}
	return false
}

// droppedFrom reports whether a config's destination has had a table, and no longer does.
func (w *world) droppedFrom(c *config, uuid string) bool {
	had := w.newcomers[uuid].of == c || w.hasReplicaOf(c, uuid)
	left := w.look().where(func(at place, v *version) bool {
		// Another config may have a replica of the same table.
		return at.site == c.destination && v.err == nil && v.UUID == uuid && cmp.Or(w.owners[v.Folder], c) == c
	})
	return had && len(left) == 0
}

// checkAllHome is what exit code 0 claims of a finish of all tables: each primary at the destination is named, and none of the outage's.
func checkAllHome(p *process) {
	w, c := p.world, p.config
	if p.prompted || p.isForOneTable() {
		return
	}
	all := w.look()
	for _, at := range all.where(func(at place, v *version) bool { return inUse(w, c, at, v) && v.role() == "" }) {
		named := slices.ContainsFunc(p.output().Tables, func(r result) bool { return r.Table == at.name && r.Status == "left-behind" })
		if !named {
			w.violate("exit code 0 with a table left out", "`%s` says nothing of %s", p, at)
		} else if w.newcomers[all[at].UUID].owed && !c.destination.rewound && !c.source.rewound {
			w.violate("a new table was left behind", "`%s` left %s", p, at)
		}
	}
}

func (p *process) isForOneTable() bool { return len(p.args) > 1 && !strings.HasPrefix(p.args[1], "-") }

// noteOutage follows a process that has ended or begun to wait.
func (w *world) noteOutage(p *process) {
	w.notePromoter(p)
	p.checkNothingPurged()
	for _, at := range p.misnamed {
		if !p.wrote("rename " + at.String()) {
			w.violate("a table was renamed at the source unasked", "`%s` made it %s, and left it so", p, at)
		}
	}
	if len(p.writes) > 0 {
		// No command need speak of a table whose drop has gone home.
		maps.DeleteFunc(p.config.names, func(_ place, uuid string) bool { return p.consents(uuid) && w.droppedFrom(p.config, uuid) })
	}
}

// noteNamed is for a process that is about to start. A whole name takes a table home whatever its age.
func (p *process) noteNamed() {
	p.config.everNamed = p.config.everNamed || p.args[0] == "failback" && p.isForOneTable()
}
