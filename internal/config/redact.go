package config

import (
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const hidden = "[redacted]"

// plainWord matches secrets that could stand in any text: a word, a small number, a few characters.
var plainWord = regexp.MustCompile(`^(?:\pL\p{Ll}{0,14}|\p{Lu}{1,15}|\d{1,9}|.{1,5})$`)

// Redactor hides a config's secrets in text. It is safe for concurrent use, and its zero value hides nothing.
type Redactor struct {
	distinctive *strings.Replacer
	// inPlace finds secrets that are plain words where a credential would stand.
	inPlace *regexp.Regexp
}

// Redactor returns a redactor of the config's Secrets.
func (c *Config) Redactor() *Redactor {
	var distinctive, words []string
	for _, secret := range c.Secrets() {
		for _, spelling := range spellings(secret) {
			if plainWord.MatchString(secret) {
				words = append(words, regexp.QuoteMeta(strings.ToValidUTF8(spelling, "\uFFFD")))
			} else {
				distinctive = append(distinctive, spelling)
			}
		}
	}
	// The longest goes first, or a secret that starts with another would keep its tail.
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	slices.SortFunc(distinctive, longestFirst)
	slices.SortFunc(words, longestFirst)
	var pairs []string
	for _, secret := range distinctive {
		pairs = append(pairs, secret, hidden)
	}
	r := &Redactor{distinctive: strings.NewReplacer(pairs...)}
	if len(words) > 0 {
		word := "(" + strings.Join(words, "|") + ")"
		const label = `(?i:(?:secret|passw(?:or)?d|pwd|token|credential|key|sig)\\?["']?\s*[=:]\s*\\?["']?|(?:bearer|basic) )`
		r.inPlace = regexp.MustCompile(":" + word + "@|" + label + word + `(?:$|[^\pL\d])`)
	}
	return r
}

// spellings returns a secret as URLs, text logs and JSON logs write it.
func spellings(secret string) []string {
	quoted := strconv.Quote(secret)
	encoded, _ := json.Marshal(secret) // A string always encodes.
	all := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
		quoted[1 : len(quoted)-1], string(encoded[1 : len(encoded)-1]),
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Redact hides each secret. One that is a plain word is hidden only where it
// stands as a credential, as in user:word@host or password=word.
func (r *Redactor) Redact(text string) string {
	if r.distinctive != nil {
		text = r.distinctive.Replace(text)
	}
	if r.inPlace != nil {
		text = replaceGroup(r.inPlace, text, hide)
	}
	return text
}

// Writer redacts each Write on its own, which suits loggers: they write a record at a time.
func (r *Redactor) Writer(w io.Writer) io.Writer { return redactedWriter{r, w} }

type redactedWriter struct {
	redactor *Redactor
	out      io.Writer
}

func (w redactedWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.redactor.Redact(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Error returns err with a redacted message. errors.Is and errors.As see through it.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{r.Redact(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
