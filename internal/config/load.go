package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config/pattern"
)

// These limits leave room for 100,000 tables with settings of their own.
const (
	maxConfigMiB    = 16
	maxConfigValues = 1_000_000
)

// Error is a fault in a config file. Its text holds no secret.
type Error struct {
	File string
	// Line is zero for a fault of the whole file.
	Line  int
	Cause error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Cause)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// Default returns the settings that apply where a file gives none.
func Default() *Config {
	return &Config{
		State:    "icemirror.db",
		Transfer: Transfer{ServerSideCopy: true},
		Prune:    Prune{Every: time.Hour},
		Settings: Settings{
			Interval: 10 * time.Second, RPO: 15 * time.Minute, Retain: 7 * day, Priority: 1,
			GuardRows: 50, GuardReplaced: 50, GuardHistory: 50, GuardColumns: true, GuardNames: true,
		},
	}
}

// Load reads a config that has both sides and its tables. Every error is an *Error.
func Load(path string) (*Config, error) { return load(path, needAll) }

// LoadStorage reads a config for its storage settings. It needs no catalog, warehouse or tables.
func LoadStorage(path string) (*Config, error) { return load(path, needStorage) }

// LoadDestination reads a config for work that must go on when the source is
// gone. If the source is left out or names an unset variable, Source is empty
// and SourceProblem says why.
func LoadDestination(path string) (*Config, error) { return load(path, needDestination) }

// Parse is Load for the text of a file that need not exist yet, with variables that lookup gives.
func Parse(path string, text []byte, lookup func(name string) (value string, set bool)) (*Config, error) {
	l := newLoader(path, needAll)
	l.lookup = lookup
	return l.load(text)
}

// need says which parts of a file a load cannot do without.
type need int

const (
	needAll need = iota
	needStorage
	needDestination
	// needWeb reads a web configuration file, and no config.
	needWeb
	// needPyIceberg reads a .pyiceberg.yaml, in which variables are not expanded.
	needPyIceberg
)

// loader holds the state of one load. It names a setting by its dotted path, as in source.catalog.uri.
type loader struct {
	file string
	// folder is where relative paths start.
	folder string
	need   need
	lookup func(name string) (value string, set bool)
	config *Config
	rules  pattern.Rules
	// lines holds the line of each setting that the file gives.
	lines map[string]int
	// keyLines holds the line of each value's key.
	keyLines map[position]int
}

func newLoader(path string, need need) *loader {
	return &loader{
		file: path, need: need, lookup: os.LookupEnv, config: Default(),
		lines: map[string]int{}, keyLines: map[position]int{},
	}
}

func load(path string, need need) (*Config, error) {
	data, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create it with `icemirror init`, or name another config with -c", fs.ErrNotExist)
		return nil, &Error{File: path, Cause: err}
	} else if err != nil {
		return nil, &Error{File: path, Cause: fmt.Errorf("cannot read the config: %w", err)}
	}
	return newLoader(path, need).load(data)
}

func (l *loader) load(data []byte) (*Config, error) {
	if err := l.decodeAndCheck(data); err != nil {
		return nil, l.located(err)
	}
	return l.config, nil
}

// located makes any error an *Error with no secret.
func (l *loader) located(err error) error {
	var located *Error
	if !errors.As(err, &located) {
		located = &Error{File: l.file, Cause: err}
	}
	located.Cause = l.config.Redactor().Error(located.Cause)
	return located
}

// fill decodes the file's content into what out points at.
func (l *loader) fill(data []byte, out any) (err error) {
	if l.folder, err = filepath.Abs(filepath.Dir(l.file)); err != nil {
		return err
	}
	root, err := l.parse(data)
	if err != nil {
		return err
	}
	return l.decode(root, reflect.ValueOf(out).Elem(), "")
}

func (l *loader) decodeAndCheck(data []byte) error {
	if err := l.fill(data, l.config); errors.Is(err, errEmpty) {
		return fmt.Errorf("%w; a config gives source, destination and tables", err)
	} else if err != nil {
		return err
	}
	if l.need == needDestination && len(l.config.Source.Catalog) == 0 && l.config.SourceProblem == nil {
		l.config.SourceProblem = l.fault("source.catalog", "is missing")
	}
	if l.config.SourceProblem != nil {
		l.config.Source = Source{}
	}
	steps := []func() error{
		l.completeCatalogs, l.resolvePaths, l.checkRanges, l.checkSchedules,
		l.checkWebhook, l.checkRules, l.checkWarehouse, l.checkSameCatalog,
	}
	if l.need == needStorage {
		steps = []func() error{l.resolvePaths, l.checkRanges}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile reads a file of settings, unless it is too large to be one.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxConfigMiB<<20+1))
	if len(data) > maxConfigMiB<<20 {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; "+
			"is it the right file? A pattern can stand for many tables", maxConfigMiB)
	}
	// The YAML library takes a hundred times the size of a short value. Each follows one of these signs.
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte(":"))+bytes.Count(data, []byte("- ")) > maxConfigValues {
		return nil, fmt.Errorf("it has more values than the limit of %d; is it the right file? A pattern can stand for many tables", maxConfigValues)
	}
	return data, err
}

func (l *loader) errorAt(line int, format string, args ...any) error {
	return &Error{File: l.file, Line: line, Cause: fmt.Errorf(format, args...)}
}

// fault blames a setting, at its own line or else that of the nearest section around it.
func (l *loader) fault(path, format string, args ...any) error {
	around := path
	for around != "" && l.lines[around] == 0 {
		around = around[:max(strings.LastIndexAny(around, ".["), 0)]
	}
	return l.errorAt(l.lines[around], "%s %w", path, fmt.Errorf(format, args...))
}
