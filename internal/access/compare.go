package access

import (
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
)

const (
	adviceApply     = "`icemirror access apply` grants it"
	adviceNamespace = "a right to a namespace reaches other tables too, so grant it by hand"
	adviceUnlike    = "the catalogs are unlike, so grant it by hand"
	adviceUnknown   = "icemirror knows no grants in the destination's catalog, so see to it by hand"
	adviceDefault   = "Lake Formation gives this to new databases and tables by default, and it opens them to whomever IAM allows; " +
		"revoke it, and turn that default off"
)

// compareTable says how the table's grants differ, once the changes are made.
func (t *table) compareTable() {
	if t.Recorded.IsZero() {
		return
	}
	if since := t.record.UnreadSince; !since.IsZero() {
		t.Warn("the source's grants could not be read since %s, so later changes to them are unknown", since.Format(time.RFC3339))
	}
	if t.replica.State == replica.Held {
		t.Warn("replication is held, so changes to the source's grants are not followed")
	}
	if !t.sameService() {
		t.compareAcrossServices()
		return
	}
	p := t.plan()
	c := t.comparison(t.record.Rights.Table, t.rights.Table)
	promoted := p
	promoted.promoted = true
	afterPromotion := p.expand(union(promoted.wanted(), without(p.destination, p.ours())))
	for _, d := range c.lacking(func(source, mapped Grant) string { return t.explain(p, afterPromotion, source, mapped) }) {
		if d.Why == "" {
			t.AtPromotion = append(t.AtPromotion, d)
		} else {
			t.Lacking = append(t.Lacking, d)
		}
	}
	t.Excess = c.excess()
	t.explainExcess(p)
	t.warnOfWriters(p)
	if p.promoted && !slices.ContainsFunc(p.source, p.isWrite) {
		t.Warn("the source's grants, as last recorded, let nobody write to it; " +
			"if its writers were stopped by revoking theirs, grant those by hand")
	}
}

func (t *table) comparison(source, destination []Grant) comparison {
	v := vocabularies[t.record.Service]
	return comparison{
		vocabulary:  v,
		principals:  t.principals,
		source:      v.expand(t.principals.withoutIgnored(source)),
		destination: v.expand(t.principals.withoutIgnored(destination)),
	}
}

// explain says why a grant is missing. It is empty for one that a promotion makes.
func (t *table) explain(p plan, afterPromotion []Grant, source, mapped Grant) string {
	switch obstacle := p.obstacle(source); {
	case obstacle != "":
		return obstacle
	case slices.ContainsFunc(source.Columns, func(column string) bool { return !p.sameColumn(column) }):
		return "the replica does not have all of these columns as the source has them; `icemirror sync` brings it up to date"
	case !covers(afterPromotion, mapped):
		return "someone else's grant of that privilege is in the way; change or revoke that one"
	case p.promoted || !p.isWrite(mapped):
		return adviceApply
	case t.Settings.Mode == config.AccessApply:
		return ""
	}
	return adviceApply + ", once the table is promoted"
}

// explainExcess also counts what icemirror has yet to take back, such as a write after an undo.
func (t *table) explainExcess(p plan) {
	_, revoke := p.changes()
	t.Excess = slices.DeleteFunc(t.Excess, func(d Difference) bool { return has(p.expand(revoke), d.Grant) })
	for i, d := range t.Excess {
		if d.Principal == config.AnyIAMPrincipal {
			t.Excess[i].Why = adviceDefault
		}
	}
	for _, grant := range union(revoke) {
		t.Excess = append(t.Excess, Difference{Grant: grant, Why: "icemirror granted it, and `icemirror access apply` takes it back"})
	}
}

// warnOfWriters names those who can write to a replica by grants that others made. The source has the same, so they are no excess.
func (t *table) warnOfWriters(p plan) {
	var names []string
	for _, grant := range t.principals.withoutIgnored(without(p.destination, p.made)) {
		inExcess := slices.ContainsFunc(t.Excess, func(d Difference) bool { return d.Principal == grant.Principal })
		if p.isWrite(grant) && !inExcess && !t.replica.State.IsPromoted() {
			names = append(names, grant.Principal)
		}
	}
	slices.Sort(names)
	if len(names) > 0 {
		t.Warn("%s can change the replica before it is promoted, by grants that icemirror did not make",
			strings.Join(slices.Compact(names), ", "))
	}
}

func (t *table) compareAcrossServices() {
	c := comparison{principals: t.principals}
	c.source = vocabularies[t.record.Service].inPlainWords(t.principals.withoutIgnored(t.record.Rights.Table))
	advice := adviceUnknown
	if t.Service == nil {
		t.Warn("who has access at the destination is unknown: icemirror reads only Lake Formation's and Polaris's grants")
	} else {
		advice = adviceUnlike
		c.destination = vocabularies[t.Service.Kind()].inPlainWords(t.principals.withoutIgnored(t.rights.Table))
	}
	t.Lacking = c.lacking(func(Grant, Grant) string { return advice })
	t.Excess = c.excess()
}

func (t *table) compareNamespace() {
	c := t.comparison(t.record.Rights.Namespace, t.rights.Namespace)
	namespace := strings.Join(t.replica.Name.Namespace, ".")
	for _, d := range c.lacking(func(Grant, Grant) string { return adviceNamespace }) {
		d.Namespace = namespace
		t.Lacking = append(t.Lacking, d)
	}
	for _, d := range c.excess() {
		d.Namespace = namespace
		if d.Principal == config.AnyIAMPrincipal {
			d.Why = adviceDefault
		}
		t.Excess = append(t.Excess, d)
	}
}
