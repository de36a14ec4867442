package metadata

import (
	"encoding/json"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
)

// deferred is a snapshot or a schema that is decoded only while it is compared.
// Those lists make a metadata file large, and decoded they take ten times the memory.
type deferred struct {
	// text is a valid object.
	text []byte
	// edits are made after each decoding. Both sides of a comparison get the same ones.
	edits []func(object)
}

// MarshalJSON serves Normalize.
func (d *deferred) MarshalJSON() ([]byte, error) { return json.Marshal(decoded(d)) }

// decodeRoot decodes a document but for its long lists.
func decodeRoot(plain []byte) (object, error) {
	root, s := object{}, jsonscan.New(plain)
	for key := range s.Members() {
		switch name, isList := string(key), s.Peek() == '['; {
		case isList && (name == "snapshots" || name == "schemas"):
			root[name] = deferItems(s)
		case isList && name == "snapshot-log":
			// It is never compared.
			root[name] = json.RawMessage(s.Raw())
		default:
			root[name] = decodeNext(s)
		}
	}
	return root, s.End()
}

func deferItems(s *jsonscan.Scanner) []node {
	list := []node{}
	for range s.Items() {
		if s.Peek() == '{' {
			list = append(list, &deferred{text: s.Raw()})
		} else {
			list = append(list, decodeNext(s))
		}
	}
	return list
}

// decoded returns any value in its ordinary form.
func decoded(value node) node {
	d, isDeferred := value.(*deferred)
	if !isDeferred {
		return value
	}
	entry := members(decodeNext(jsonscan.New(d.text)))
	for _, change := range d.edits {
		change(entry)
	}
	return entry
}

// edit changes an object, deferred or not.
func edit(entry node, change func(object)) {
	if d, isDeferred := entry.(*deferred); isDeferred {
		d.edits = append(d.edits, change)
	} else {
		change(members(entry))
	}
}

// member returns one member of an object, deferred or not, that has not been edited.
func member(entry node, name string) (value node) {
	d, isDeferred := entry.(*deferred)
	if !isDeferred {
		return members(entry)[name]
	}
	s := jsonscan.New(d.text)
	for key := range s.Members() {
		if string(key) == name {
			value = decodeNext(s)
		}
	}
	return value
}

// sameText reports whether two values are equal with no need to decode them.
func sameText(a, b node) bool {
	left, leftDeferred := a.(*deferred)
	right, rightDeferred := b.(*deferred)
	return leftDeferred && rightDeferred && jsonscan.SameTokens(left.text, right.text)
}
