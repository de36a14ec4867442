package tabletest

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// change is the difference between a snapshot and its parent.
type change struct {
	operation string
	add       []contentFile
	// remove, if set, chooses the files to drop.
	remove func(contentFile) bool
	// merge writes every live entry again, into new manifests.
	merge bool
	// perManifest limits the entries of a new manifest.
	perManifest int
	// rows are all that the new snapshot holds.
	rows []storedRow
}

func (t *Table) commit(c change) {
	t.addSnapshot(c)
	t.save()
}

func (t *Table) addSnapshot(c change) {
	t.require(manifestSchemas[t.meta.Format] != nil, "only formats 1 to 3 can be written")
	s := snapshotFields{ID: 1 + rand.Int64N(math.MaxInt64), Parent: t.Current(), Timestamp: t.now(), SchemaID: t.meta.CurrentSchemaID}
	if t.meta.Format >= 2 {
		*t.meta.LastSequence++
		s.Sequence = *t.meta.LastSequence
	}
	next := contents{manifests: t.nextManifests(s, c), rows: c.rows}
	if t.meta.Format >= 3 {
		first := *t.meta.NextRowID
		t.assignRowIDs(&next)
		s.FirstRowID, s.AddedRows = &first, new(*t.meta.NextRowID-first)
	}
	s.Summary = summarize(c, next.manifests)
	maps.Copy(s.Summary, t.forged)
	t.writeList(&s, next.manifests)

	text, err := json.Marshal(s)
	t.check(err)
	t.meta.Snapshots = append(t.meta.Snapshots, snapshot{s, text})
	t.contents[s.ID] = next
	t.moveBranch(s.ID, s.Timestamp)
}

// nextManifests keeps the parent's manifests that the change leaves alone, and writes the rest.
func (t *Table) nextManifests(s snapshotFields, c change) []*manifest {
	var kept []*manifest
	var entries [2][]entry
	for _, f := range c.add {
		content := min(f.Content, contentDeletes)
		entries[content] = append(entries[content], entry{Status: statusAdded, SnapshotID: &s.ID, File: f})
	}
	removed := func(e entry) bool { return e.Status != statusDeleted && c.remove != nil && c.remove(e.File) }
	for _, m := range t.head().manifests {
		if !c.merge && (c.remove == nil || !slices.ContainsFunc(m.entries, removed)) {
			if m.AddedFiles+m.ExistingFiles > 0 {
				kept = append(kept, m)
			}
			continue
		}
		for _, e := range m.live() {
			e.Status = statusExisting
			if removed(e) {
				e.Status, e.SnapshotID = statusDeleted, &s.ID
			}
			entries[m.Content] = append(entries[m.Content], e)
		}
	}
	var written []*manifest
	for _, ofContent := range entries {
		for chunk := range slices.Chunk(ofContent, cmp.Or(c.perManifest, math.MaxInt)) {
			written = append(written, t.writeManifest(s, chunk))
		}
	}
	return append(written, kept...)
}

// assignRowIDs gives ids to the rows of new data manifests, and of those from before v3.
func (t *Table) assignRowIDs(next *contents) {
	firstRowIDs := map[string]int64{}
	for i, m := range next.manifests {
		if m.Content != contentData || m.FirstRowID != nil {
			continue
		}
		l := m.listing
		l.FirstRowID = new(*t.meta.NextRowID)
		*t.meta.NextRowID += l.AddedRows + l.ExistingRows
		next.manifests[i] = newManifest(l, m.entries)
		for _, e := range next.manifests[i].live() {
			firstRowIDs[e.File.Path] = *e.File.FirstRowID
		}
	}
	next.rows = slices.Clone(next.rows)
	for i, row := range next.rows {
		if row.rowID == noRowID {
			next.rows[i].rowID = firstRowIDs[row.Path] + row.Pos
		}
	}
}

func (t *Table) writeList(s *snapshotFields, manifests []*manifest) {
	if t.meta.Format == 1 && t.Options.InlineManifests {
		s.Manifests = []string{}
		for _, m := range manifests {
			s.Manifests = append(s.Manifests, m.Path)
		}
		return
	}
	header := map[string][]byte{
		"format-version":     []byte(strconv.Itoa(t.meta.Format)),
		"snapshot-id":        strconv.AppendInt(nil, s.ID, 10),
		"parent-snapshot-id": []byte("null"),
	}
	if s.Parent != 0 {
		header["parent-snapshot-id"] = strconv.AppendInt(nil, s.Parent, 10)
	}
	if t.meta.Format >= 2 {
		header["sequence-number"] = strconv.AppendInt(nil, s.Sequence, 10)
	}
	if s.FirstRowID != nil {
		header["first-row-id"] = strconv.AppendInt(nil, *s.FirstRowID, 10)
	}
	listings := make([]listing, len(manifests))
	for i, m := range manifests {
		listings[i] = m.listing
	}
	file, err := encodeAvro(listSchemas[t.meta.Format](), t.Options.Codec, header, listings)
	t.check(err)
	s.ManifestList = t.metadataPath("snap-"+strconv.FormatInt(s.ID, 10)+"-1-", ".avro")
	_, key := t.putStream(s.ManifestList, file)
	s.KeyID = t.sealListKey(key)
}

func (t *Table) moveBranch(snapshotID, timestamp int64) {
	r := t.meta.Refs[t.branch]
	t.require(r.Type != refTag, t.branch+" is a tag, and takes no commits")
	r.Ref = Ref{SnapshotID: snapshotID, Type: refBranch}
	t.meta.Refs[t.branch] = r
	if t.branch == mainBranch {
		t.meta.Current = &snapshotID
		t.meta.SnapshotLog = append(t.meta.SnapshotLog, snapshotLogItem{timestamp, snapshotID})
	}
}

// Forge has the commits that it is given record these values in their summaries, as any writer can.
func (t *Table) Forge(summary map[string]string, commits func()) {
	t.forged = summary
	commits()
	t.forged = nil
}
