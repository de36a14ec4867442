package message

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// ErrorsOnOneLine is a slog ReplaceAttr. It hides secrets first, since one that has line breaks would not be found afterwards.
func ErrorsOnOneLine(redact func(string) string) func([]string, slog.Attr) slog.Attr {
	return func(_ []string, attr slog.Attr) slog.Attr {
		if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
			attr.Value = slog.StringValue(OneLine(redact(attr.Value.String())))
		}
		return attr
	}
}

const (
	// repeatsShown is how many tables get the same warning logged within repeatWindow.
	repeatsShown = 3
	repeatWindow = time.Minute
)

// FoldRepeats logs a warning that many tables share for only the first few of them.
func FoldRepeats(next slog.Handler) slog.Handler {
	return &folder{Handler: next}
}

type folder struct {
	slog.Handler

	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (f *folder) Handle(ctx context.Context, record slog.Record) error {
	if record.Level != slog.LevelWarn {
		return f.Handler.Handle(ctx, record)
	}
	switch count := f.count(record); {
	case count <= repeatsShown:
		return f.Handler.Handle(ctx, record)
	case count == repeatsShown+1:
		more := slog.NewRecord(record.Time, record.Level, "the same goes for more tables, which --verbose lists", 0)
		more.AddAttrs(slog.String("warning", record.Message))
		return f.Handler.Handle(ctx, more)
	}
	return nil
}

// count returns how many records have differed from this one only in their table. It is 0 if it names none.
func (f *folder) count(record slog.Record) int {
	key, namesTable := record.Message, false
	for attr := range record.Attrs {
		if attr.Key == "table" {
			namesTable = true
		} else {
			key += " " + attr.String()
		}
	}
	if !namesTable {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if record.Time.Sub(f.since) > repeatWindow {
		f.since, f.counts = record.Time, map[string]int{}
	}
	f.counts[key]++
	return f.counts[key]
}
