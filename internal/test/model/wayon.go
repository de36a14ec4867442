package model

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// maxAttempts is how many commands it may take to protect one config's tables.
const maxAttempts = 80

// converge ends a history: an operator who does only what the messages say must get every table protected.
func (w *world) converge() {
	w.say("the operator follows the messages")
	for _, c := range w.configs {
		w.endOutage(c)
	}
	// The leases of dead processes run out.
	w.wait(time.Hour)
	for _, c := range w.configs {
		if w.broken == "" {
			w.protect(c)
		}
	}
}

// operator is at work on one config.
type operator struct {
	world  *world
	config *config
	// tried counts the runs of each command line.
	tried map[string]int
	// last is the latest of them, and refusals what it had to say.
	last     string
	refusals []result
}

func (w *world) protect(c *config) {
	o := &operator{world: w, config: c, tried: map[string]int{}}
	for range maxAttempts {
		o.dropBrokenSources()
		problems := o.problems()
		if len(problems) == 0 || w.broken != "" {
			return
		}
		o.attempt(problems)
	}
	w.violate("there is no way on", "%s is still not protected after %d attempts", o.config.name, maxAttempts)
}

// dropBrokenSources removes what engines and admins have broken, since no command can protect that.
func (o *operator) dropBrokenSources() {
	all := o.world.look()
	broken := all.where(func(at place, v *version) bool {
		mayBeSource := at.in(o.config.source, sales) || at.in(o.config.source, moved)
		return mayBeSource && !v.whole() && !o.awaitsFailback(all, v)
	})
	for _, at := range broken {
		o.world.drop(at)
	}
}

func (o *operator) awaitsFailback(all view, source *version) bool {
	if source.isReplica() && o.world.authors[source.location] != o.config {
		return false
	}
	return slices.ContainsFunc(all.in(o.config.destination, o.config.namespace), func(at place) bool {
		return all[at].UUID == source.UUID && all[at].isPrimary() && all[at].whole()
	})
}

// problems returns what the first of status, sync and verify to find fault says of the source's tables.
func (o *operator) problems() []result {
	checks := []struct {
		line  string
		sound func(result) bool
	}{
		{"status", func(r result) bool { return r.Lifecycle == "following" }},
		{"sync", func(r result) bool { return r.Status == "synced" || r.Status == "unchanged" }},
		{"verify --level content", func(r result) bool { return r.Verdict == "pass" }},
	}
	for _, check := range checks {
		p := o.world.run(o.config, strings.Fields(check.line)...)
		found := slices.DeleteFunc(p.output().Tables, func(r result) bool { return check.sound(r) || !o.canProtect(r.Table) })
		if len(found) > 0 {
			return found
		}
	}
	o.checkProtected()
	return nil
}

// canProtect reports whether a table has a whole primary on either side. The replica of a dropped table has nothing to follow.
func (o *operator) canProtect(table string) bool {
	w, c := o.world, o.config
	named, all := c.atDestination(table), w.look()
	return w.at(c.atSource(table)) != nil || slices.ContainsFunc(all.in(c.destination, c.namespace), func(at place) bool {
		v := all[at]
		// Users may have renamed it.
		isIt := at == named || v.UUID == c.names[named]
		return isIt && v.isPrimary() && v.whole() && w.owners[v.Folder] == c
	})
}

func (o *operator) checkProtected() {
	w, all := o.world, o.world.look()
	for _, at := range all.in(o.config.source, sales) {
		replica := all[o.config.atDestination(at.name)]
		if !sameSnapshots(all[at], replica) || !replica.isReplica() || slices.ContainsFunc(replica.faults(), w.isNoticeable) {
			w.violate("a table only seems protected", "%s has %s, and its replica %s", at, w.describe(all[at]), w.describe(replica))
		}
	}
}

// attempt does what the problems and the last command's refusals say, up to the next command.
func (o *operator) attempt(problems []result) {
	// Once what a refusal asks for by hand is done, the same command runs again.
	if !slices.ContainsFunc(o.refusals, o.actByHand) {
		for _, r := range problems {
			o.actByHand(r)
		}
		o.last = o.choose(problems)
	}
	if o.last == "" {
		o.world.violate("there is no way on", "no command is named for %s", problems[0].Table)
		return
	}
	o.tried[o.last]++
	results := o.world.run(o.config, o.world.typeIn(o.last)...).output().Tables
	o.refusals = slices.DeleteFunc(results, func(r result) bool { return r.message() == "" })
}

// choose returns the command line that has been tried least of those which are named, if any is.
func (o *operator) choose(problems []result) string {
	var lines []string
	for _, r := range slices.Concat(o.refusals, problems) {
		lines = append(lines, Advice(r.message())...)
	}
	for _, r := range o.refusals {
		for _, flag := range hintedFlag.FindAllStringSubmatch(r.message(), -1) {
			lines = append(lines, o.last+" "+flag[1])
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return slices.MinFunc(lines, func(a, b string) int { return o.tried[a] - o.tried[b] })
}

// hintedFlag finds a flag that a refusal offers, outside any command that it quotes.
var hintedFlag = regexp.MustCompile(`(?:or|;|,|and) (--split-group|--allow-damage|--repair)`)

var nameIsTaken = regexp.MustCompile(`rename (or drop )?that one`)

var calledNow = regexp.MustCompile(`the promoted table is called (\S+) now`)

var fileInTheWay = regexp.MustCompile(`write (\S+): a file with other content is already there.*move the file away`)

var sharesFiles = regexp.MustCompile(`the table (\S+) shares its files; copy out what you need of it`)

// failBackAgain is for the middle of a chain that still follows the end, though that one's config has nothing to finish.
func (w *world) failBackAgain(onward *config, middle place, message string) {
	v := w.at(middle)
	if v.isReplica() && w.authors[v.location] == onward && strings.Contains(message, "promote the table again and fail it back") {
		w.run(onward, "promote", middle.name, "--without-source", "--split-group")
		w.run(onward, "failback", middle.name, "--finish")
	}
}

// actByHand does what a message asks for that is no command of icemirror's, and reports whether there was anything.
func (o *operator) actByHand(r result) bool {
	w := o.world
	source, destination := o.config.atSource(r.Table), o.config.atDestination(r.Table)
	switch message := r.message(); {
	case nameIsTaken.MatchString(message) && w.at(destination) != nil:
		w.moveAway(destination)
	case strings.Contains(message, " has this table's UUID and folder"):
		w.drop(place{o.config.destination, strings.Fields(message)[0]})
	case fileInTheWay.MatchString(message):
		return w.moveGarbageAway(fileInTheWay.FindStringSubmatch(message)[1])
	case strings.Contains(message, "if it is sound now, compact the table that has it") && o.tried[o.last] < 2:
		o.compactSource(source)
	case sharesFiles.MatchString(message):
		w.drop(place{o.config.destination, sharesFiles.FindStringSubmatch(message)[1]})
	case strings.Contains(message, "finish that one first"):
		for _, other := range w.configs {
			if other.source == o.config.destination {
				w.protect(other)
				w.failBackAgain(other, destination, message)
			}
		}
	case strings.Contains(message, "drop the promoted one") && o.tried[o.last] < 2:
		// That is the last resort.
		return false
	case strings.Contains(message, "drop the promoted one") && calledNow.MatchString(message):
		renamed := place{o.config.destination, calledNow.FindStringSubmatch(message)[1]}
		if w.at(renamed) == nil {
			return false
		}
		w.drop(renamed)
	case strings.Contains(message, "drop the promoted") && w.at(destination) != nil:
		w.drop(destination)
	case strings.Contains(message, "no recovery point is left") && w.at(destination) != nil,
		strings.Contains(message, "drop the replica from its catalog") && w.at(destination).isReplica():
		w.drop(destination)
		w.run(o.config, "sync", r.Table)
	case strings.Contains(message, "once that is mended") && w.at(destination) != nil && w.at(destination).err != nil:
		// The message names the lost metadata file of a table that has the replica's name.
		w.drop(destination)
	case strings.Contains(message, "is now another table") && w.at(source) != nil:
		w.moveAway(source)
	default:
		return false
	}
	return true
}

// moveGarbageAway reports whether it did. The operator gives up no file that has rows.
func (w *world) moveGarbageAway(path string) bool {
	if !w.garbled(path) {
		return false
	}
	w.say("%s: move away", path)
	w.destroy(path)
	return true
}

// compactSource gives a table new files. In a chain it does so at the primary, and has the middle follow.
func (o *operator) compactSource(at place) {
	w, upstream := o.world, o.world.upstream(o.config)
	follows := upstream != nil && w.at(at).isReplica()
	if follows {
		at = upstream.atSource(at.name)
	}
	if w.at(at).isPrimary() {
		w.write(at, "compact and expire", 0, (*tabletest.Table).Compact, (*tabletest.Table).RewriteManifests, expire)
	}
	if follows {
		w.run(upstream, "sync")
	}
}
