package config

import (
	"cmp"
	"net"
	"regexp"
	"strconv"

	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

const (
	leastMemory  = 1 << 20
	largestGuard = 99
	guardRange   = "must be a percentage from 1 to 99, or 0 to turn the guard off"
)

// groupName is safe as a folder's name on every store.
var groupName = regexp.MustCompile(`^[a-z0-9_-]{0,60}$`)

func (l *loader) checkRanges() error {
	switch c := l.config; {
	case c.State == "":
		return l.fault("state", "is empty; name a file, or remove the key")
	case c.Transfer.Concurrency < 0:
		return l.fault("transfer.concurrency", "cannot be negative")
	case c.PollRate < 0:
		return l.fault("poll-rate", "cannot be negative; give the calls a second, or 0 for no limit")
	case c.Transfer.Memory != 0 && c.Transfer.Memory < leastMemory:
		return l.fault("transfer.memory", "must be at least 1MiB; give it a unit, as in 256MiB")
	case c.Listen != "" && !isAddress(c.Listen):
		return l.fault("listen", "must be a host and a port, as in 127.0.0.1:9464")
	}
	return cmp.Or(l.checkLock(), l.checkAccess(), l.checkSettings(l.config.Settings, ""))
}

func isAddress(text string) bool {
	_, port, splitErr := net.SplitHostPort(text)
	_, err := strconv.ParseUint(port, 10, 16)
	return splitErr == nil && err == nil
}

func (l *loader) checkSettings(s Settings, prefix string) error {
	switch {
	case s.Interval <= 0:
		return l.fault(prefix+"interval", "must be more than 0, as in 10s")
	case s.RPO <= 0:
		return l.fault(prefix+"rpo", "must be more than 0, as in 15m")
	case s.Priority < 1:
		return l.fault(prefix+"priority", "must be 1 or more")
	case min(s.Keep.Daily, s.Keep.Monthly, s.Keep.Yearly) < 0:
		return l.fault(prefix+"keep", "counts days, months and years, which cannot be negative")
	case s.GuardRows < 0 || s.GuardRows > largestGuard:
		return l.fault(prefix+"guard-rows", guardRange)
	case s.GuardReplaced < 0 || s.GuardReplaced > largestGuard:
		return l.fault(prefix+"guard-replaced", guardRange)
	case s.GuardHistory < 0 || s.GuardHistory > largestGuard:
		return l.fault(prefix+"guard-history", guardRange)
	case !groupName.MatchString(s.Group):
		return l.fault(prefix+"group", "may hold only lower-case letters, digits, - and _, and 60 of them at most")
	}
	return nil
}

func (l *loader) checkRules() error {
	for i, rule := range l.config.Tables {
		path := itemPath("tables", i)
		if rule.Match == "" {
			return l.fault(path+".match", "is missing; give a table's name or a pattern")
		}
		parsed, err := pattern.ParseRule(rule.Match, rule.As)
		if err != nil {
			return l.errorAt(l.lines[path], "%w", err)
		}
		if err := l.checkSettings(rule.Settings, path+"."); err != nil {
			return err
		}
		l.rules = append(l.rules, parsed)
	}
	if len(l.rules.Inclusions()) == 0 {
		return l.fault("tables", `must select something; list names or patterns, as in ["sales.*"], or ["*"] for all`)
	}
	return nil
}

func (l *loader) checkWarehouse() error {
	const path = "destination.warehouse"
	source, destination := l.config.Source, &l.config.Destination
	if own := destination.Catalog["warehouse"]; destination.Warehouse == "" {
		if !hasStore(own) {
			return l.fault(path, "is missing; give the folder for the replicas, as in s3://bucket/warehouse")
		}
		destination.Warehouse = own
		l.lines[path] = l.lines["destination.catalog.warehouse"]
		if err := l.resolve(path, &destination.Warehouse, l.location); err != nil {
			return err
		}
	}
	from, to := source.Catalog["warehouse"], destination.Warehouse
	overlap := from != "" && (uri.Within(to, from) || uri.Within(from, to))
	if overlap && !l.config.Apart() {
		return l.fault(path, "%s overlaps the source's warehouse %s; choose a folder that is neither inside it nor around it", to, from)
	}
	return nil
}

// Apart reports whether the sides name different endpoints for the warehouse's
// kind of store, so that one bucket name may mean two buckets.
func (c *Config) Apart() bool {
	return endpoint(c.Source.Storage, c.Destination.Warehouse) != endpoint(c.Destination.Storage, c.Destination.Warehouse)
}

func endpoint(storage Properties, folder string) string {
	switch uri.Parse(folder).Scheme {
	case uri.S3:
		return trimSlashes(storage["s3.endpoint"])
	case uri.GCS:
		return trimSlashes(cmp.Or(storage["gcs.endpoint"], storage["gcs.service.host"]))
	case uri.Azure:
		return trimSlashes(storage["adls.endpoint"])
	}
	return ""
}

// checkSameCatalog keeps replicas from taking their sources' names, or being replicated in turn.
func (l *loader) checkSameCatalog() error {
	if !l.config.sameCatalog() {
		return nil
	}
	const same = "source and destination are the same catalog"
	rules := pattern.NewSet(l.rules)
	for i, rule := range l.rules {
		switch line := l.lines[itemPath("tables", i)]; {
		case rule.Exclude:
		case !rule.Renames():
			return l.errorAt(line, "%s, so %s would be its own replica; "+
				"use another catalog, or give each rule a new name with as", same, rule)
		case rules.Selects(rule.Destination(rule.Example())):
			return l.errorAt(line, "%s, and tables also selects the replicas of %s; "+
				"choose another name with as, or exclude them with a ! rule", same, rule)
		}
	}
	return nil
}
