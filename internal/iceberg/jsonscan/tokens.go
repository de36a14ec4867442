package jsonscan

import (
	"encoding/binary"
	"errors"
	"strings"
)

// ordinary holds the bytes of ASCII that stand for themselves in a string.
var ordinary = func() (set [256]bool) {
	for c := ' '; c < 0x80; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

// allOrdinary tests eight bytes at once. Subtracting sets the top bit of the first byte that is too small, or that was made zero.
func allOrdinary(eight uint64) bool {
	const each = 0x0101010101010101
	control, quote, backslash := eight-each*' ', (eight^each*'"')-each, (eight^each*'\\')-each
	return (eight|control|quote|backslash)&(each*0x80) == 0
}

// Peek passes over white space, and returns the next byte without consuming it. It returns 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// token consumes a bracket, a separator, or a value that holds no other.
func (s *Scanner) token() []byte {
	c := s.Peek()
	switch {
	case s.at == len(s.text):
		return nil
	case c == '{', c == '}', c == '[', c == ']', c == ',', c == ':':
		s.at++
		return s.text[s.at-1 : s.at]
	}
	return s.Raw()
}

// skip consumes a value, and checks all of it.
func (s *Scanner) skip() {
	switch c := s.Peek(); {
	case c == '"':
		s.skipString()
	case c == '{':
		for more := s.enter('{', '}', "an object"); more; more = s.next('}') {
			s.skipString()
			s.colon()
			s.skip()
		}
	case c == '[':
		for more := s.enter('[', ']', "a list"); more; more = s.next(']') {
			s.skip()
		}
	case c == '-', '0' <= c && c <= '9':
		s.skipNumber()
	case !s.word("true") && !s.word("false") && !s.word("null"):
		s.expected("a value")
	}
}

// enter consumes the start of an object or a list, and reports whether anything is in it.
func (s *Scanner) enter(opening, closing byte, what string) (more bool) {
	switch {
	case s.Null():
		return false
	case !s.take(opening):
		s.expected(what)
		return false
	case s.depth == maxDepth:
		s.Fail(errors.New("it is nested too deeply"))
		return false
	case s.take(closing):
		return false
	}
	s.depth++
	return true
}

// next consumes what follows a member or an item, and reports whether there is another.
func (s *Scanner) next(closing byte) (more bool) {
	if s.take(',') {
		return true
	}
	if !s.take(closing) {
		s.expected("a comma or " + string(closing))
	}
	s.depth--
	return false
}

// colon leaves the scanner at the first byte of a member's value.
func (s *Scanner) colon() (found bool) {
	if found = s.take(':'); !found {
		s.expected("a colon")
	}
	s.Peek()
	return found
}

func (s *Scanner) take(c byte) (found bool) {
	if found = s.Peek() == c; found {
		s.at++
	}
	return found
}

func (s *Scanner) word(text string) (found bool) {
	if found = string(s.text[s.at:min(s.at+len(text), len(s.text))]) == text; found {
		s.at += len(text)
	}
	return found
}

// oneOf consumes the very next byte, if it is in the set.
func (s *Scanner) oneOf(set string) (found bool) {
	if found = s.at < len(s.text) && strings.IndexByte(set, s.text[s.at]) >= 0; found {
		s.at++
	}
	return found
}

// skipString reports whether all of the string's bytes are ordinary.
func (s *Scanner) skipString() (plain bool) {
	if !s.take('"') {
		s.expected("a string")
		return false
	}
	for plain = true; ; plain = false {
		text, at := s.text, s.at
		for at+8 <= len(text) && allOrdinary(binary.LittleEndian.Uint64(text[at:])) {
			at += 8
		}
		for at < len(text) && ordinary[text[at]] {
			at++
		}
		if at == len(text) || text[at] < ' ' {
			s.at = at
			s.expected("the rest of a string")
			return false
		}
		s.at = at + 1
		switch text[at] {
		case '"':
			return plain
		case '\\':
			s.skipEscape()
		}
	}
}

func (s *Scanner) skipEscape() {
	const hex = "0123456789abcdefABCDEF"
	valid := s.oneOf(`"\/bfnrt`) || s.word("u") && s.oneOf(hex) && s.oneOf(hex) && s.oneOf(hex) && s.oneOf(hex)
	if !valid {
		s.expected("an escape")
	}
}

func (s *Scanner) skipNumber() {
	s.word("-")
	if !s.word("0") {
		s.skipDigits()
	}
	if s.word(".") {
		s.skipDigits()
	}
	if s.word("e") || s.word("E") {
		s.oneOf("+-")
		s.skipDigits()
	}
}

func (s *Scanner) skipDigits() {
	text, at := s.text, s.at
	for at < len(text) && '0' <= text[at] && text[at] <= '9' {
		at++
	}
	if at == s.at {
		s.expected("a digit")
		return
	}
	s.at = at
}
