package message

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"as it is\t":                                  "as it is\t",
		"down (a\n\tb\n\tb); go on":                   "down (a; b); go on",
		"port 1\nport 12":                             "port 1; port 12",
		"first\r\n\nsecond\n":                         "first; second",
		"cannot connect:\n\ta: refused\n\ta: refused": "cannot connect: a: refused",
	} {
		if got := OneLine(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestEscapeTouchesOnlyControlCharacters(t *testing.T) {
	if got, want := Escape("\"é\x1b[2J\n\u009b\""), `"é\x1b[2J\n\u009b"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALogHasNoLineBreakAndNoSecretThatHadOne(t *testing.T) {
	var out strings.Builder
	redact := strings.NewReplacer("top\nsecret", "[hidden]").Replace
	log := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: ErrorsOnOneLine(redact)}))
	log.Warn("failed", "error", errors.New("bad key:\n\ttop\nsecret"))
	if want := `msg=failed error="bad key: [hidden]"`; !strings.Contains(out.String(), want) {
		t.Errorf("%s lacks %s", &out, want)
	}
}

func TestOnlyRepeatedWarningsOfTablesAreFolded(t *testing.T) {
	var out strings.Builder
	log := slog.New(FoldRepeats(slog.NewTextHandler(&out, nil)))
	for i := range 10 {
		log.Warn("shared", "table", i, "error", "denied")
		log.Warn("distinct", "table", i, "error", fmt.Sprint("cause ", i))
		log.Warn("general")
		log.Info("granted", "table", i)
	}
	for words, want := range map[string]int{"msg=shared": 3, "warning=shared": 1, "distinct": 10, "general": 10, "granted": 10} {
		if got := strings.Count(out.String(), words); got != want {
			t.Errorf("%s was logged %d times, want %d", words, got, want)
		}
	}
}
