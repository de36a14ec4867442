package model

import (
	"slices"
	"strings"
)

// kind is what the model expects of a command.
type kind struct {
	// name is the command, and the flags that make it another.
	name string
	// asks says that it takes --yes, and dryRun that it takes --dry-run.
	asks, dryRun bool
	// readsOnly commands write nothing at all.
	readsOnly    bool
	writesSource bool
	// setsAside says that to run it is to agree that the table's latest commits leave it.
	setsAside bool
	// retires says that it may give up recovery points.
	retires bool
	// erases says that to run it is to agree that the named table's points go, and resumes that it may end a pause.
	erases, resumes bool
	// claim checks what the command said of one table. It is not called for a dry run, or a run that a fault stopped.
	claim func(*process, result)
	// succeeds checks what exit code 0 claims beyond that.
	succeeds func(*process)
	// covers says which tables exit code 0 must account for.
	covers func(*process) []place
}

// kinds has the more particular first.
var kinds = []kind{
	{name: "sync", dryRun: true, claim: claimSynced, succeeds: checkLocks, covers: sourceTables},
	{name: "run", retires: true},
	{name: "verify --repair", dryRun: true, retires: true, claim: claimVerified, covers: selectedOrLost},
	{name: "verify", claim: claimVerified, covers: selectedOrLost},
	{name: "status", readsOnly: true, claim: claimStatus, covers: selectedOrLost},
	{name: "drill --clean", asks: true, dryRun: true},
	{name: "drill", claim: claimDrilled, covers: selectedTables},
	{name: "promote --undo", asks: true, dryRun: true, retires: true, resumes: true, claim: claimUndone, covers: promotedTables},
	{name: "promote", asks: true, dryRun: true, resumes: true, claim: claimPromoted, covers: selectedOrLost},
	{name: "restore --register --metadata", asks: true, dryRun: true, setsAside: true, claim: claimRestored},
	{name: "restore --register", asks: true, dryRun: true, claim: claimRestored},
	{name: "restore --to-source", asks: true, dryRun: true, writesSource: true, resumes: true, claim: claimRestoredSource},
	{name: "restore --as", asks: true, dryRun: true, claim: claimRestored},
	{name: "restore --at", asks: true, dryRun: true, setsAside: true, claim: claimRestored},
	{name: "restore --snapshot", asks: true, dryRun: true, setsAside: true, claim: claimRestored},
	{name: "restore --point", asks: true, dryRun: true, setsAside: true, claim: claimRestored},
	{name: "restore", readsOnly: true},
	{name: "pause", dryRun: true, claim: claimPaused, covers: replicaTables},
	{name: "pin", dryRun: true, claim: claimPinned},
	{name: "release --pin", asks: true, dryRun: true, claim: claimPinReleased},
	{name: "release", asks: true, dryRun: true, resumes: true},
	{
		name: "retire", asks: true, dryRun: true, setsAside: true, retires: true, erases: true, resumes: true,
		claim: claimRetired, succeeds: claimErased,
	},
	{name: "prune --erase", asks: true, dryRun: true, retires: true, erases: true, succeeds: claimErased},
	{name: "prune", asks: true, dryRun: true, retires: true, covers: replicaTables},
	{
		name: "failback --finish", asks: true, dryRun: true, writesSource: true, retires: true, resumes: true,
		claim: claimFailedBack, succeeds: checkAllHome, covers: promotedTables,
	},
	{name: "failback", asks: true, dryRun: true, writesSource: true, claim: claimFailedBack, covers: promotedTables},
}

func kindOf(args []string) kind {
	for _, k := range kinds {
		words := strings.Fields(k.name)
		if words[0] == args[0] && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(args, word) }) {
			return k
		}
	}
	return kind{name: args[0]}
}

// sourceTables are those that the source lists.
func sourceTables(p *process) []place {
	if p.config.outage || p.has("--without-source") || p.has("--offline") {
		return nil
	}
	return p.before.in(p.config.source, sales)
}

// replicaTables are those that the config's commands published under their present names.
func replicaTables(p *process) []place {
	return slices.DeleteFunc(p.before.in(p.config.destination, p.config.namespace), func(at place) bool {
		v := p.before[at]
		return p.world.owners[v.Folder] != p.config || p.config.names[at] != v.UUID || p.world.unknown[at] != ""
	})
}

func selectedTables(p *process) []place { return append(sourceTables(p), replicaTables(p)...) }

func promotedTables(p *process) []place {
	return slices.DeleteFunc(replicaTables(p), func(at place) bool { return !p.before[at].isPrimary() })
}

// selectedOrLost adds the replicas that the destination's catalog no longer has.
func selectedOrLost(p *process) []place {
	places := selectedTables(p)
	for at := range p.config.names {
		if p.before[at] == nil {
			places = append(places, at)
		}
	}
	return places
}
