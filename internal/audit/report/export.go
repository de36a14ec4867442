package report

import (
	"bytes"
	"context"
	"crypto/ed25519"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
)

//go:embed export.txt
var readmeSource string

var readme = template.Must(template.New(readmeFile).Funcs(template.FuncMap{"time": timeWords}).Parse(readmeSource))

// ErrExportFolder marks a folder that cannot take an export, which is a fault of the command line.
var ErrExportFolder = errors.New("an export needs a new or empty folder on local disk")

// Exported is what an export holds, and what its own check found. If that is Fail, the folder was not kept.
type Exported struct {
	Folder string `json:"folder"`
	// Verdict and Summary are the period's.
	Verdict Verdict       `json:"verdict"`
	Summary string        `json:"summary"`
	Keys    []ExportedKey `json:"keys"`
	Check   Checked       `json:"check"`
}

// ExportedKey is a public key in an export.
type ExportedKey struct {
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
}

// Exporter fills one folder with all that an auditor needs of a period.
type Exporter struct {
	Exported
	publisher *Publisher
	keys      []ed25519.PublicKey
	// made are the paths that it has created, in order.
	made []string
}

// NewExporter makes no request. Retired are the keys that signed before the config's.
func NewExporter(cfg *config.Config, destination store.Store, dir string, retired []ed25519.PublicKey) (*Exporter, error) {
	if cfg.SigningKey == "" {
		return nil, fmt.Errorf("%w: the config has no signing-key, and nobody could check an unsigned export; "+
			"make one with `icemirror keygen`, or use `icemirror report period`", ErrKey)
	}
	publisher, err := NewPublisher(cfg, destination, "")
	if err != nil {
		return nil, err
	}
	e := &Exporter{publisher: publisher, keys: []ed25519.PublicKey{publisher.key.Public().(ed25519.PublicKey)}}
	for _, key := range retired {
		if !slices.ContainsFunc(e.keys, func(known ed25519.PublicKey) bool { return known.Equal(key) }) {
			e.keys = append(e.keys, key)
		}
	}
	if dir == "" || strings.Contains(dir, "://") {
		return nil, fmt.Errorf("%w, not %q", ErrExportFolder, dir)
	}
	e.Folder, err = filepath.Abs(dir)
	return e, err
}

// Export publishes the period report that build gives, and writes the folder. Unless all went well, it takes away what it wrote.
func (e *Exporter) Export(ctx context.Context, build func() (*Report, Extent, error)) (_ Exported, err error) {
	defer func() {
		if err != nil || e.Check.Verdict == Fail {
			err = errors.Join(err, e.discard())
		}
	}()
	if err := e.claim(); err != nil {
		return e.Exported, err
	}
	r, extent, err := build()
	if err != nil {
		return e.Exported, err
	}
	r.Facts = append(r.Facts, extent.Facts()...)
	e.publisher.complete(r)
	period, _, err := e.publisher.seal(ctx, r, "")
	if period.json == nil {
		return e.Exported, err
	}
	e.Verdict, e.Summary = r.Verdict, r.Summary
	// Others may have published since the period was read.
	last := max(extent.Head, r.Seal.Number-1)
	if err := e.copyChain(ctx, extent.First, last); err != nil {
		return e.Exported, err
	}
	if err := e.writePeriod(r, period); err != nil {
		return e.Exported, err
	}
	if e.Check, err = Check(ctx, local.New(), e.Folder, e.keys); err != nil || e.Check.Verdict == Fail {
		return e.Exported, err
	}
	return e.Exported, e.writeReadme(r, extent.First, last)
}

// claim begins with the file that makes the folder an export, so that what a killed run leaves fails its check.
func (e *Exporter) claim() error {
	switch entries, err := os.ReadDir(e.Folder); {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(e.Folder, 0o777); err != nil {
			return fmt.Errorf("%w: %w", ErrExportFolder, err)
		}
		e.made = append(e.made, e.Folder)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrExportFolder, err)
	case len(entries) > 0:
		return fmt.Errorf("%w, and %s holds %s; nothing is ever overwritten", ErrExportFolder, e.Folder, entries[0].Name())
	}
	var fingerprints bytes.Buffer
	for i, key := range e.keys {
		file := "audit.key.pub"
		if i > 0 {
			file = fmt.Sprintf("earlier-%d.key.pub", i)
		}
		e.Keys = append(e.Keys, ExportedKey{file, Fingerprint(key)})
		fmt.Fprintf(&fingerprints, "%s  %s\n", Fingerprint(key), file)
	}
	if err := e.create(fingerprintsFile, fingerprints.Bytes()); err != nil {
		return err
	}
	for i, key := range e.keys {
		if err := e.create(e.Keys[i].File, publicPEM(key)); err != nil {
			return err
		}
	}
	return nil
}

// copyChain passes over files that are absent, since the check names them.
func (e *Exporter) copyChain(ctx context.Context, first, last int64) error {
	chain := e.publisher.chain
	paths, err := chain.list(ctx, first-1)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return numberOf(uri.Base(path)) > last })
	for b, err := range readEach(ctx, paths, newChecker(chain.Store, chain.folder(), nil).readBundle) {
		if err != nil {
			return err
		}
		stored := files{json: b.data, signature: b.signature, page: b.page}
		if b.Report != nil {
			stored.name = b.Report.Seal.Name
		}
		// A report that was copied over another names files which are written already.
		if numberOf(stored.name) != b.Number {
			stored.signature, stored.page = nil, nil
		}
		if err := e.write(stored, uri.Base(b.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Exporter) writePeriod(r *Report, period files) error {
	if err := e.create(periodPage, period.page); err != nil {
		return err
	}
	if r.Seal.Number == 0 {
		return e.write(period, period.name+jsonSuffix)
	}
	return e.write(period, numberName(r.Seal.Number)+jsonSuffix)
}

func (e *Exporter) write(f files, jsonName string) (err error) {
	if f.page != nil {
		err = e.create(f.name+pageSuffix, f.page)
	}
	if err == nil && f.signature != nil {
		err = e.create(f.name+signatureSuffix, f.signature)
	}
	if err == nil {
		err = e.create(jsonName, f.json)
	}
	return err
}

func (e *Exporter) writeReadme(r *Report, first, last int64) error {
	var text bytes.Buffer
	err := readme.Execute(&text, map[string]any{"Report": r, "Export": e.Exported, "First": first, "Last": max(last, r.Seal.Number)})
	if err != nil {
		return err
	}
	return e.create(readmeFile, text.Bytes())
}

func (e *Exporter) create(name string, data []byte) error {
	path := filepath.Join(e.Folder, name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	e.made = append(e.made, path)
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (e *Exporter) discard() (err error) {
	for _, path := range slices.Backward(e.made) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
