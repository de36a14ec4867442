package follow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
)

const (
	// listingPatience is how many times as long as the last one a listing may take, before its silence counts.
	listingPatience = 3
	// leastListed is the fewest tables for which a listing can be cheaper than a poll of each.
	leastListed = 2
)

// listing watches the pointers of many tables by listing their namespace on one side, once in each interval.
// It only chooses the tables that get a pass, and the pass reads both pointers for itself.
type listing struct {
	listingKey
	namespace []string
	stop      context.CancelFunc
	// locations is room for those of the members, which only the listing's goroutine uses.
	locations []string

	// The rest is guarded by the loop's lock. Members and places are replaced and never changed.
	members []*table
	// places gives the index in members of each name, as the catalog lists it.
	places map[listedName]int
	// suspended says that the members must be polled one by one, since the last listing failed, is late, or cost more than that.
	suspended bool
	// entries are the last answer, for the next listing and for discovery. It was asked for at the time asked.
	entries []catalog.Entry
	asked   time.Time
}

type listingKey struct {
	side side
	// label is the namespace as text.
	label    string
	interval time.Duration
}

type listedName struct {
	table string
	view  bool
}

func keyOfListing(s side, namespace []string, interval time.Duration) listingKey {
	return listingKey{side: s, label: catalog.Name{Namespace: namespace, Table: "*"}.String(), interval: interval}
}

// assignListings starts and stops listings to match the units. The caller holds l.mu.
func (l *Loop) assignListings() {
	stale := l.listings
	l.listings = map[listingKey]*listing{}
	for _, s := range sides {
		lister, lists := s.catalog(l.current).(catalog.PointerLister)
		members := map[listingKey][]*table{}
		for _, t := range l.sorted {
			t.listings[s] = nil
			if lists {
				key := keyOfListing(s, s.name(t.selection()).Namespace, t.polledBy.interval)
				members[key] = append(members[key], t)
			}
		}
		for key, tables := range members {
			if len(tables) < leastListed {
				continue
			}
			ls := stale[key]
			if ls == nil {
				ls = l.startListing(key, s.name(tables[0].selection()).Namespace)
			}
			delete(stale, key)
			ls.setMembers(tables, lister)
			l.listings[key] = ls
		}
	}
	l.stopListings(stale)
	for _, u := range l.units {
		if !u.needsNoPoll() {
			l.unpark(u)
		}
	}
}

func (l *Loop) startListing(key listingKey, namespace []string) *listing {
	ctx, stop := context.WithCancel(l.ctx)
	ls := &listing{listingKey: key, namespace: namespace, stop: stop}
	l.running.Go(func() { l.keepListing(ctx, ls) })
	return ls
}

func (ls *listing) setMembers(tables []*table, lister catalog.PointerLister) {
	ls.members, ls.places = tables, make(map[listedName]int, len(tables))
	for i, t := range tables {
		name := ls.side.name(t.selection())
		ls.places[listedName{lister.ListedAs(name.Table), name.View}] = i
		t.listings[ls.side] = ls
	}
}

// stopListings empties the map. The caller holds l.mu.
func (l *Loop) stopListings(listings map[listingKey]*listing) {
	for _, ls := range listings {
		ls.stop()
		delete(l.failingListings[ls.side], ls.label)
	}
	clear(listings)
}

func (l *Loop) keepListing(ctx context.Context, ls *listing) {
	phase := randomPhase()
	var took time.Duration
	for from := time.Now(); sleep(ctx, time.Until(nextTick(from, ls.interval, phase)), nil); {
		from = time.Now()
		l.mu.Lock()
		needed := slices.ContainsFunc(ls.members, func(t *table) bool { return t.polledBy.settled })
		l.mu.Unlock()
		if needed {
			pause := l.list(ctx, ls, max(slowAfter, listingPatience*took))
			took = time.Since(from)
			from = from.Add(pause)
		}
	}
}

// list makes one listing, and returns for how long no other is worth making.
func (l *Loop) list(ctx context.Context, ls *listing, patience time.Duration) (pause time.Duration) {
	g, release := l.acquireSetup()
	defer release()
	asked, suspended := time.Now(), make(chan struct{})
	late := time.AfterFunc(patience, func() {
		defer close(suspended)
		l.suspend(ctx, ls, true)
	})
	entries, err := l.fetch(ctx, g, ls)
	if !late.Stop() {
		<-suspended
	}

	switch {
	case ctx.Err() != nil:
		return 0
	case errors.Is(err, catalog.ErrDenied):
		l.suspend(ctx, ls, false)
		l.warnOfListing(ls, "the catalog refuses to list a namespace, so its tables are polled one by one; "+
			"for a hundredth of the calls, allow that (on Glue, glue:GetTables)", err)
		return slowInterval(ls.interval)
	case err != nil:
		l.suspend(ctx, ls, true)
		l.warnOfListing(ls, "cannot list a namespace, so its tables are polled one by one until that works again", err)
		return 0
	}
	members := l.compareListed(ctx, ls, entries, asked)
	if calls := len(entries) / catalog.EntriesPerCall; calls >= members {
		// Few of the namespace's tables are followed. One call an interval, on average, shows if that changes.
		l.suspend(ctx, ls, false)
		return time.Duration(calls) * min(ls.interval, time.Hour)
	}
	return 0
}

func (l *Loop) fetch(ctx context.Context, g *generation, ls *listing) ([]catalog.Entry, error) {
	relister, relists := ls.side.catalog(g).(catalog.Relister)
	if !relists {
		return ls.side.catalog(g).List(ctx, ls.namespace)
	}
	l.mu.Lock()
	earlier := ls.entries
	l.mu.Unlock()
	return relister.Relist(ctx, ls.namespace, earlier)
}

// suspend has the members polled one by one. If the catalog has failed, their lag is unknown until they are.
func (l *Loop) suspend(ctx context.Context, ls *listing, failed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ls.suspended || ctx.Err() != nil {
		return
	}
	ls.suspended, ls.entries = true, nil
	for _, t := range ls.members {
		if failed {
			t.missAnswer(ls.side)
		}
		if t.polledBy.parked {
			l.queues.onTime.add(t.polledBy)
		}
	}
}

// warnOfListing speaks once for all namespaces of a side, and again only after all those that failed have been listed.
func (l *Loop) warnOfListing(ls *listing, message string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	failing := l.failingListings[ls.side]
	if len(failing) == 0 {
		l.current.Engine.Log.Warn(message, "side", ls.side, "tables", ls.label, "error", err)
	}
	failing[ls.label] = true
}

// compareListed gives a pass to each settled member that is not listed as its last pass left it. It returns the number of members.
func (l *Loop) compareListed(ctx context.Context, ls *listing, entries []catalog.Entry, asked time.Time) int {
	l.mu.Lock()
	members, places := ls.members, ls.places
	l.mu.Unlock()
	if len(ls.locations) != len(members) {
		ls.locations = make([]string, len(members))
	}
	locations := ls.locations
	clear(locations)
	for i := range entries {
		name := &entries[i].Name
		if place, followed := places[listedName{name.Table, name.View}]; followed {
			locations[place] = entries[i].Location
		}
	}
	found := map[finding][]*table{}
	idle := 0
	for i, t := range members {
		if f := t.confirm(ls.side, catalog.Pointer{Location: locations[i]}, asked); f == unchanged {
			idle++
		} else {
			found[f] = append(found[f], t)
		}
	}
	l.countIdle(ls.side, idle)

	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return len(members)
	}
	for _, t := range found[moved] {
		l.pollChanged(t.polledBy)
	}
	for _, t := range found[inDoubt] {
		if t.polledBy.settled {
			l.pollNow(t.polledBy, false)
		}
	}
	ls.suspended = false
	delete(l.failingListings[ls.side], ls.label)
	ls.entries, ls.asked = entries, asked
	return len(members)
}

// recentlyListed is the source catalog, with no call for a namespace that a listing has just read.
type recentlyListed struct {
	catalog.Reader
	loop     *Loop
	interval time.Duration
	// asOf is the time of the oldest answer that it has given. It is guarded by the loop's lock.
	asOf time.Time
}

func (l *Loop) recentlyListed(g *generation) *recentlyListed {
	return &recentlyListed{Reader: g.Engine.Source.Catalog, loop: l, interval: g.Config.Interval, asOf: time.Now()}
}

func (r *recentlyListed) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	if entries := r.recall(namespace); entries != nil {
		return entries, nil
	}
	return r.Reader.List(ctx, namespace)
}

func (r *recentlyListed) recall(namespace []string) []catalog.Entry {
	r.loop.mu.Lock()
	defer r.loop.mu.Unlock()
	ls := r.loop.listings[keyOfListing(source, namespace, r.interval)]
	if ls == nil || ls.entries == nil || time.Since(ls.asked) > 2*r.interval {
		return nil
	}
	if ls.asked.Before(r.asOf) {
		r.asOf = ls.asked
	}
	return ls.entries
}
