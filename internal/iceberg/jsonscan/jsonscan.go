// Package jsonscan reads a JSON document in one pass, and copies only what is asked for.
//
// A metadata file may have 100 MB, of which a command needs little. Package encoding/json would go
// through it twice, at a fraction of the speed. This package accepts exactly the same documents.
// It shares no code with package rawjson, which edits them, so that one bug cannot both cause and hide a fault.
package jsonscan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"unicode/utf8"
)

// maxDepth is encoding/json's limit on nesting.
const maxDepth = 10_000

// Scanner stands before a value, which the methods that read consume. Null passes for an empty value of any type.
// After a fault all values are empty, and End says what was wrong.
type Scanner struct {
	text  []byte
	at    int
	depth int
	err   error
}

// New returns a scanner at the start of a document.
func New(text []byte) *Scanner { return &Scanner{text: text} }

// End returns the first fault. Anything but white space after the document is one.
func (s *Scanner) End() error {
	if s.Peek(); s.at < len(s.text) {
		s.expected("the end of the document")
	}
	return s.err
}

// Fail records a fault, unless err is nil or there is an earlier one.
func (s *Scanner) Fail(err error) {
	if err != nil && s.err == nil {
		s.err, s.at = err, len(s.text)
	}
}

// expected quotes one byte and no more, since people keep secrets in properties.
func (s *Scanner) expected(what string) {
	switch {
	case s.err != nil:
	case s.at >= len(s.text):
		s.Fail(fmt.Errorf("it ends where %s belongs", what))
	default:
		s.Fail(fmt.Errorf("at byte %d it has %q where %s belongs", s.at, s.text[s.at:s.at+1], what))
	}
}

// Null consumes the value only if it is null.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.word("null") }

// Raw returns the text of any value, as a part of the document.
func (s *Scanner) Raw() []byte {
	s.Peek()
	start := s.at
	if s.skip(); s.err != nil {
		return nil
	}
	return s.text[start:s.at:s.at]
}

// Text decodes a string.
func (s *Scanner) Text() string {
	if s.Null() {
		return ""
	}
	return string(s.unquote())
}

// Members yields the keys of an object, which may be parts of the document.
// It skips each value that the loop's body does not consume. The body must not break.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.enter('{', '}', "an object"); more; more = s.next('}') {
			key := s.unquote()
			if !s.colon() {
				return
			}
			start := s.at
			if !yield(key) {
				return
			}
			if s.at == start {
				s.skip()
			}
		}
	}
}

// Items is Members for a list, and yields each item's index.
func (s *Scanner) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.enter('[', ']', "a list"); more; i, more = i+1, s.next(']') {
			s.Peek()
			start := s.at
			if !yield(i) {
				return
			}
			if s.at == start {
				s.skip()
			}
		}
	}
}

func (s *Scanner) unquote() []byte {
	s.Peek()
	start := s.at
	plain := s.skipString()
	if s.err != nil {
		return nil
	}
	quoted := s.text[start:s.at]
	if plain || bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	s.Fail(json.Unmarshal(quoted, &text))
	return []byte(text)
}

// SameTokens reports whether two valid values differ only in white space.
func SameTokens(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	left, right := New(a), New(b)
	for {
		token := left.token()
		if !bytes.Equal(token, right.token()) {
			return false
		}
		if len(token) == 0 {
			return left.End() == nil && right.End() == nil
		}
	}
}
