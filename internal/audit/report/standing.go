package report

import (
	"maps"
	"slices"
	"time"
)

// The codes of findings that say when damage ends.
const (
	// Rechecked is a notice that a verification read every file again in which damage had been found.
	Rechecked = "rechecked"
	// Stands is a problem that tells of damage which the verification was too shallow to see again.
	Stands = "earlier-damage"
	// PointGivenUp is a notice that a repair gave up a recovery point whose files are lost.
	PointGivenUp = "point-given-up"
)

// Sampled is the key in Standing.Last of a verification that read only some of the data files.
const Sampled = "sample"

var (
	// fileDamage may be anywhere in a data file, so only reading that file shows that it has ended.
	fileDamage = []string{"lost", "wrong-size", "wrong-bytes"}
	// deepDamage may show only against the source, or only in the rows.
	deepDamage = []string{"differs", "wrong-deletes", "wrong-rows", "unreadable"}
	// notDamage fails a run, and says nothing new of the replica's files.
	notDamage = []string{Stands, "rpo-missed", "rto-missed", "diverged", "unregistered", "replaced", "stale-catalog"}
)

// Latest is how a table came out in one report.
type Latest struct {
	Number   int64     `json:"number"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	Verdict  Verdict   `json:"verdict"`
	Level    string    `json:"level,omitempty"`
	Offline  bool      `json:"offline,omitempty"`
	Sampled  bool      `json:"sampled,omitempty"`
	Recovery *Recovery `json:"recovery,omitempty"`
	// Why is the first thing that went wrong, if any.
	Why string `json:"why,omitempty"`
}

// Damage is a problem that no later check has shown to be gone.
type Damage struct {
	Finding
	// Found is the report that found it first.
	Found Latest `json:"found"`
}

// InFile reports whether reading the file at Path shows if the damage has ended.
func (d Damage) InFile() bool { return slices.Contains(fileDamage, d.Code) }

// IsDeep reports whether it may take the source, or a scan of the rows, to see the damage.
func (d Damage) IsDeep() bool { return slices.Contains(deepDamage, d.Code) }

// OnlyEarlier reports whether the file is known to be needed by earlier recovery points alone.
func (d Damage) OnlyEarlier() bool { return d.Severity == Notice }

// InRows reports whether it may take a scan of the rows to see the damage.
func (d Damage) InRows() bool {
	return d.Found.Level == "rows" && (d.Code == "wrong-rows" || d.Code == "unreadable")
}

// ShowsTo reports whether a verification with this scope would have found the damage, if it were still there.
func (d Damage) ShowsTo(scope Scope, table *Table) bool {
	switch {
	case d.InFile():
		return table.has(Rechecked) || scope.Level != "structure" && scope.Sample == nil
	case d.IsDeep():
		scanned := !d.InRows() || table.Totals.Rows != nil
		// A promoted table has no source to be compared with, ever again.
		return scanned && (d.Found.Offline || !table.Alone() || table.has("promoted"))
	}
	return true
}

// Remedy is the command that mends the damage, or shows whether it has ended. Table is ready for a shell.
func (d Damage) Remedy(table string) string {
	switch {
	case d.InFile():
		return "icemirror verify " + table + " --repair"
	case d.InRows():
		return "icemirror verify " + table + " --level rows"
	}
	return "icemirror verify " + table
}

// Alone reports whether a verification checked the table without its source.
func (t *Table) Alone() bool { return t.Lag == nil || t.Lag.Behind == nil }

func (t *Table) has(code string) bool {
	return slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Code == code })
}

// Standing is what the reports so far say of one replica.
type Standing struct {
	// Last has the last report of each kind. Verifications are under Verify, and again under their level or Sampled.
	Last   map[string]Latest `json:"last,omitempty"`
	Damage []Damage          `json:"damage,omitempty"`
}

// Suspects are the files whose damage stands until they are read and found sound.
func (s Standing) Suspects() (paths []string) {
	for _, damage := range s.Damage {
		if damage.InFile() {
			paths = append(paths, damage.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Standings are those of all replicas.
type Standings map[ReplicaKey]Standing

// namesKey stands for a replica whose receipts could not be read.
func namesKey(source, name string) ReplicaKey { return ReplicaKey("names " + source + " " + name) }

// Of returns the standing of the replica with this identity, which may be empty, and these names.
func (s Standings) Of(id Identity, source, name string) Standing {
	standing := s[id.Key()]
	unidentified, found := s[namesKey(source, name)]
	if !found {
		return standing
	}
	last := maps.Clone(unidentified.Last)
	for key, latest := range standing.Last {
		if latest.Number > last[key].Number {
			last[key] = latest
		}
	}
	return Standing{Last: last, Damage: slices.Concat(standing.Damage, unidentified.Damage)}
}

// Add updates the standings with the next report of the chain.
func (s Standings) Add(r *Report) {
	for i := range r.Tables {
		table := &r.Tables[i]
		identified := table.Identity.Folder != ""
		if r.Kind == Period || !identified && table.Verdict != Fail {
			continue
		}
		standing := s.Of(table.Identity, table.Source, table.Name).after(r, table)
		if identified {
			delete(s, namesKey(table.Source, table.Name))
			s[table.Identity.Key()] = standing
		} else {
			s[namesKey(table.Source, table.Name)] = standing
		}
	}
}

func (s Standing) after(r *Report, table *Table) Standing {
	latest := Latest{
		Number:   r.Seal.Number,
		Kind:     r.Kind,
		Time:     r.Ended,
		Verdict:  table.Verdict,
		Level:    r.Scope.Level,
		Offline:  r.Kind != Verify || table.Alone(),
		Sampled:  r.Scope.Sample != nil,
		Recovery: table.Recovery,
		Why:      table.Error,
	}
	if i := slices.IndexFunc(table.Findings, Finding.open); i >= 0 {
		latest.Why = table.Findings[i].Message
	}
	next := Standing{Last: map[string]Latest{}, Damage: s.damageAfter(r, table, latest)}
	maps.Copy(next.Last, s.Last)
	if table.Verdict == Interrupted {
		return next
	}
	next.Last[string(r.Kind)] = latest
	if latest.Sampled {
		next.Last[Sampled] = latest
	} else if r.Kind == Verify {
		next.Last[latest.Level] = latest
	}
	return next
}

// damageAfter keeps what a report could not have seen, and adds what it found.
func (s Standing) damageAfter(r *Report, table *Table, latest Latest) (open []Damage) {
	gaveUp := table.has(PointGivenUp)
	finished := r.Kind == Verify && table.Error == "" && table.Verdict != Interrupted && (table.Totals.Files > 0 || table.Verdict == Pass)

	type place struct{ code, path string }
	found := map[place]Finding{}
	for _, f := range table.Findings {
		givenUp := gaveUp && f.Code == "lost"
		// A notice with the code of damage is of a file that only an earlier recovery point needs.
		isDamage := slices.Contains(fileDamage, f.Code) || f.Severity != Notice && !slices.Contains(notDamage, f.Code)
		if isDamage && !givenUp {
			found[place{f.Code, f.Path}] = f
		}
	}
	for _, damage := range s.Damage {
		again, seen := found[place{damage.Code, damage.Path}]
		delete(found, place{damage.Code, damage.Path})
		// A restore may find an earlier point's file damaged again, which says nothing of the current version.
		if seen && r.Kind == Verify {
			damage.Severity = again.Severity
		}
		repaired := seen && again.Repaired
		gone := !seen && finished && damage.ShowsTo(r.Scope, table)
		if !repaired && !gone {
			open = append(open, damage)
		}
	}
	latest.Why, latest.Recovery = "", nil
	for _, f := range table.Findings {
		if last, isNew := found[place{f.Code, f.Path}]; isNew && !last.Repaired {
			delete(found, place{f.Code, f.Path})
			open = append(open, Damage{Finding: last, Found: latest})
		}
	}
	return open
}

// What a verification says of a replica's object locks.
const (
	// LockedFact labels the fact that says until when it is safe.
	LockedFact = "Locked"
	// Unlocked is the code of a notice that its locks fall short of the config.
	Unlocked = "unlocked"
)
