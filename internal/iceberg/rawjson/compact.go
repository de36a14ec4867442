package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"
)

// quickDepth is the deepest nesting that a compactor takes.
const quickDepth = 1000

// Parse checks a document and strips its white space.
func Parse(text []byte) (Value, error) {
	c := compactor{text: text, out: make(Value, 0, len(text))}
	if c.value(0) && c.peek() == 0 && c.at == len(text) {
		return append(c.out, text[c.copied:]...), nil
	}
	// Package json has the last word, and says what is wrong.
	compact := bytes.NewBuffer(c.out[:0])
	if err := json.Compact(compact, text); err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
}

// compactor does what json.Compact does, several times as fast. Its methods consume what they name, and report false if they cannot.
type compactor struct {
	text []byte
	at   int
	// out is text up to copied, less its white space.
	out    Value
	copied int
}

// peek drops white space, and returns the next byte, or 0 at the end.
func (c *compactor) peek() byte {
	if c.at < len(c.text) && c.text[c.at] > ' ' {
		return c.text[c.at]
	}
	c.out = append(c.out, c.text[c.copied:c.at]...)
	c.span(" \n\t\r")
	c.copied = c.at
	if c.at == len(c.text) {
		return 0
	}
	return c.text[c.at]
}

func (c *compactor) take(want byte) bool {
	if c.peek() != want {
		return false
	}
	c.at++
	return true
}

// span consumes and returns a run of the bytes in a set.
func (c *compactor) span(set string) []byte {
	start := c.at
	for c.at < len(c.text) && strings.IndexByte(set, c.text[c.at]) >= 0 {
		c.at++
	}
	return c.text[start:c.at]
}

func (c *compactor) value(depth int) bool {
	switch {
	case depth > quickDepth:
		return false
	case c.peek() == '"':
		return c.quoted()
	case c.take('{'):
		return c.list('}', func() bool { return c.quoted() && c.take(':') && c.value(depth+1) })
	case c.take('['):
		return c.list(']', func() bool { return c.value(depth + 1) })
	}
	return json.Valid(c.span("0123456789+-.eEtruefalsn"))
}

func (c *compactor) list(closing byte, item func() bool) bool {
	if c.take(closing) {
		return true
	}
	for item() {
		if !c.take(',') {
			return c.take(closing)
		}
	}
	return false
}

func (c *compactor) quoted() bool {
	if !c.take('"') {
		return false
	}
	text, start, escapes := c.text, c.at-1, false
	for i := c.at; i < len(text); i++ {
		switch b := text[i]; {
		case b > '"' && b != '\\':
		case b == '"':
			c.at = i + 1
			return !escapes || json.Valid(text[start:c.at])
		case b == '\\':
			escapes = true
			i++
		case b < ' ':
			return false
		}
	}
	return false
}
