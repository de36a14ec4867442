// Package rawjson edits JSON without decoding it, so that key order, unknown
// fields and the text of numbers survive.
package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Value is valid JSON with no white space between tokens. Nil is an absent value.
type Value []byte

// String encodes text.
func String(text string) Value {
	quoted := append(make(Value, 0, len(text)+2), '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return append(quoted, '"')
}

// Int encodes a whole number.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// Array encodes a list.
func Array(items []Value) Value {
	size := 2
	for _, item := range items {
		size += len(item) + 1
	}
	list := append(make(Value, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, item...)
	}
	return append(list, ']')
}

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// Text decodes a string.
func (v Value) Text() (string, error) {
	if err := v.expect('"', "a string"); err != nil {
		return "", err
	}
	if bytes.IndexByte(v, '\\') < 0 || !utf8.Valid(v) {
		// The decoder would hide bytes that are not UTF-8 from the caller's checks.
		return string(v[1 : len(v)-1]), nil
	}
	var text string
	err := json.Unmarshal(v, &text)
	return text, err
}

// Int decodes a whole number.
func (v Value) Int() (n int64, ok bool) {
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Items splits a list.
func (v Value) Items() ([]Value, error) {
	if err := v.expect('[', "a list"); err != nil {
		return nil, err
	}
	var items []Value
	for rest := v[1:]; len(rest) > 1; {
		var item Value
		item, rest = rest.cut()
		items = append(items, item)
	}
	return items, nil
}

// Object splits an object.
func (v Value) Object() (Object, error) {
	if err := v.expect('{', "an object"); err != nil {
		return nil, err
	}
	object := make(Object, 0, 8)
	for rest := v[1:]; len(rest) > 1; {
		var m member
		m.key, rest = rest.cut()
		m.value, rest = rest.cut()
		object = append(object, m)
	}
	return object, nil
}

func (v Value) expect(first byte, what string) error {
	if len(v) == 0 || v[0] != first {
		return fmt.Errorf("found %.40q where %s belongs", []byte(v), what)
	}
	return nil
}

// cut returns the leading value, and what follows the punctuation after it.
func (v Value) cut() (first, rest Value) {
	for i, depth := 0, 0; ; i++ {
		switch c := v[i]; c {
		case '"':
			for i++; v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']', ',', ':':
			if depth == 0 {
				return v[:i:i], v[i+1:]
			}
			if c == '}' || c == ']' {
				depth--
			}
		}
	}
}

// Object is the members of an object, in order.
type Object []member

type member struct{ key, value Value }

func (m member) is(name string) bool {
	if bytes.IndexByte(m.key, '\\') < 0 {
		return string(m.key[1:len(m.key)-1]) == name
	}
	key, err := m.key.Text()
	return err == nil && key == name
}

// Get returns a member's value. Of repeated keys the last counts, as it does for readers.
func (o Object) Get(name string) Value {
	for _, m := range slices.Backward(o) {
		if m.is(name) {
			return m.value
		}
	}
	return nil
}

// Set replaces a member's value where it stands, or adds the member at the end.
func (o *Object) Set(name string, value Value) {
	found := false
	for i, m := range *o {
		if m.is(name) {
			(*o)[i].value, found = value, true
		}
	}
	if !found {
		*o = append(*o, member{String(name), value})
	}
}

// Delete removes a member.
func (o *Object) Delete(name string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.is(name) })
}

// DeleteValues removes the members whose values match.
func (o *Object) DeleteValues(matches func(Value) bool) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return matches(m.value) })
}

// Value encodes the object.
func (o Object) Value() Value {
	size := 2
	for _, m := range o {
		size += len(m.key) + len(m.value) + 2
	}
	object := append(make(Value, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, m.key...), ':'), m.value...)
	}
	return append(object, '}')
}
