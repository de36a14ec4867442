package check

import (
	"errors"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// object is a JSON object whose members are compared, not understood. They are parts of the document's text.
type object map[string][]byte

// entry is the valid text of an object in a list. A table may have too many of those to keep a map for each.
type entry []byte

// objectOf takes an absent value for an empty one.
func objectOf(text []byte) (object, error) {
	if text == nil {
		return nil, nil
	}
	members, s := object{}, jsonscan.New(text)
	for key := range s.Members() {
		members[string(key)] = s.Raw()
	}
	return members, s.End()
}

// entriesOf takes an absent value for an empty one.
func entriesOf(text []byte) (entries []entry, _ error) {
	if text == nil {
		return nil, nil
	}
	s := jsonscan.New(text)
	for range s.Items() {
		if first := s.Peek(); first != '{' && first != 'n' {
			s.Fail(errors.New("an entry of a list is not an object"))
		}
		entries = append(entries, s.Raw())
	}
	return entries, s.End()
}

func (o object) differences(other object, free ...string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(o)), maps.Keys(other))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.Contains(free, name) || sameValue(o[name], other[name])
	})
}

func sameValue(a, b []byte) bool { return jsonscan.SameTokens(a, b) || metadata.SameJSON(a, b) }

func (e entry) get(name string) []byte {
	members, _ := objectOf(e)
	return members[name]
}

// same reports whether two entries agree in all but the free members.
func (e entry) same(other entry, free ...string) bool {
	if jsonscan.SameTokens(e, other) {
		return true
	}
	ours, ourErr := objectOf(e)
	theirs, theirErr := objectOf(other)
	for _, name := range free {
		delete(ours, name)
		delete(theirs, name)
	}
	return ourErr == nil && theirErr == nil && maps.EqualFunc(ours, theirs, sameValue)
}

func sameEntries(a, b []entry, free ...string) bool {
	return slices.EqualFunc(a, b, func(a, b entry) bool { return a.same(b, free...) })
}
