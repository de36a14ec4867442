package report

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

var limits = []string{
	"that the newest reports were not removed: note down the head's digest, and look for it next time",
	"that a holder of the private key did not write all the reports anew",
	"that the checks which the reports describe were sound, or honestly run",
}

var limitsOfExport = []string{
	"that the keys are the operator's: compare their fingerprints with ones that reached you by another route",
	"what the reports before and after the export say",
	limits[1], limits[2],
}

// Subject is what was checked.
type Subject string

// The subjects of a check.
const (
	AFolder   Subject = "folder"
	AnExport  Subject = "export"
	OneReport Subject = "report"
)

// UsedKey is a key that was given, and whose signatures were found good.
type UsedKey struct {
	SHA256  string `json:"sha256"`
	Reports int    `json:"reports"`
}

// Checked is what Check found.
type Checked struct {
	// Verdict is Fail if there is a problem, and Incomplete if the folder holds only part of a chain or it begins unsigned.
	Verdict  Verdict   `json:"verdict"`
	Subject  Subject   `json:"subject"`
	Reports  int       `json:"reports"`
	Heads    []Head    `json:"heads"`
	Keys     []UsedKey `json:"keys"`
	Findings []Finding `json:"findings"`
	// CannotShow says what no chain can prove.
	CannotShow []string `json:"cannot_show"`
}

// Head is the newest report of a warehouse's chain that the folder holds.
type Head struct {
	Warehouse string    `json:"warehouse"`
	Number    int64     `json:"number"`
	SHA256    string    `json:"sha256"`
	Time      time.Time `json:"time"`
	// First is the number of the oldest.
	First int64 `json:"first"`
}

// link is what the check of a chain needs of a report.
type link struct {
	Head
	Seal   Seal
	file   string
	extent Extent
}

type checker struct {
	Checked
	store  store.Store
	folder string
	keys   []ed25519.PublicKey
	// files are those of the folder, and whether a report accounts for each.
	files  map[string]bool
	chains map[string][]link
	// unreadable are the numbers of the files that could not be read as reports.
	unreadable map[int64]bool
}

// Check tests every report in a folder against its signature, its page and its
// neighbours. A report may be signed by any of the keys.
func Check(ctx context.Context, s store.Store, folder string, keys []ed25519.PublicKey) (Checked, error) {
	c := newChecker(s, folder, keys)
	paths, err := c.list(ctx)
	if err != nil {
		return Checked{}, err
	}
	for b, err := range readEach(ctx, paths, c.readBundle) {
		if err != nil {
			return Checked{}, err
		}
		c.checkReport(b)
	}
	if c.Reports == 0 && c.Verdict == Pass && !c.isExport() {
		return Checked{}, fmt.Errorf("%s holds no report; give the folder that --report wrote to, or %s", folder, Folder("WAREHOUSE"))
	}
	first := int64(1)
	if c.isExport() {
		c.Subject, c.CannotShow = AnExport, limitsOfExport
		if first, err = c.checkExport(ctx); err != nil {
			return Checked{}, err
		}
	}
	for _, warehouse := range slices.Sorted(maps.Keys(c.chains)) {
		c.checkChain(c.chains[warehouse], first)
	}
	c.checkStrays()
	return c.Checked, nil
}

func newChecker(s store.Store, folder string, keys []ed25519.PublicKey) *checker {
	return &checker{
		Checked:    Checked{Verdict: Pass, Subject: AFolder, Heads: []Head{}, Keys: []UsedKey{}, Findings: []Finding{}, CannotShow: limits},
		store:      s,
		folder:     folder,
		keys:       keys,
		files:      map[string]bool{},
		chains:     map[string][]link{},
		unreadable: map[int64]bool{},
	}
}

// list notes the folder's files, and returns the paths of those that are JSON.
func (c *checker) list(ctx context.Context) (paths []string, err error) {
	err = c.store.List(ctx, c.folder, "", func(object store.Object) error {
		if name := uri.Base(object.Path); object.Path == uri.Join(c.folder, name) {
			c.files[name] = false
			if strings.HasSuffix(name, jsonSuffix) {
				paths = append(paths, object.Path)
			}
		}
		return nil
	})
	return paths, err
}

func (c *checker) problem(code, file, message string, args ...any) {
	c.Verdict = Fail
	c.Findings = append(c.Findings, Finding{Severity: Problem, Code: code, Path: file, Message: fmt.Sprintf(message, args...)})
}

func (c *checker) notice(verdict Verdict, code, file, message string, args ...any) {
	c.Verdict = Worst(c.Verdict, verdict)
	c.Findings = append(c.Findings, Finding{Severity: Notice, Code: code, Path: file, Message: fmt.Sprintf(message, args...)})
}

// bundle is a report and the files that it names. One that is absent is nil.
type bundle struct {
	Stored
	signature, page []byte
}

func (c *checker) readBundle(ctx context.Context, path string) (b bundle, err error) {
	b.Stored, err = Chain{Store: c.store}.read(ctx, path)
	// The name is not trusted yet, so it must not lead out of the folder.
	if err != nil || b.Report == nil || !reportName.MatchString(b.Report.Seal.Name) {
		return b, err
	}
	if b.signature, err = c.readIfThere(ctx, b.Report.Seal.Name+signatureSuffix); err == nil {
		b.page, err = c.readIfThere(ctx, b.Report.Seal.Name+pageSuffix)
	}
	return b, err
}

func (c *checker) readIfThere(ctx context.Context, name string) ([]byte, error) {
	data, err := store.ReadAll(ctx, c.store, uri.Join(c.folder, name))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

func (c *checker) checkReport(b bundle) {
	file := uri.Base(b.Path)
	stem := strings.TrimSuffix(file, jsonSuffix)
	if b.Report == nil {
		if reportName.MatchString(stem) || stem == numberName(b.Number) {
			c.files[file], c.unreadable[b.Number] = true, true
			c.problem("unreadable", file, "%v", b.Err)
		}
		return
	}
	seal := b.Report.Seal
	c.Reports++
	for _, name := range []string{file, seal.Name + signatureSuffix, seal.Name + pageSuffix} {
		c.files[name] = true
	}
	head := Head{Warehouse: b.Report.Warehouse, Number: seal.Number, SHA256: b.SHA256, Time: b.Report.Ended}
	c.chains[head.Warehouse] = append(c.chains[head.Warehouse], link{head, seal, file, extentOf(b.Report)})

	if stem != seal.Name && stem != numberName(seal.Number) {
		c.problem("renamed", file, "it holds the report %s, so it was renamed or swapped", seal.Name)
	}
	if seal.Signed || b.signature != nil {
		c.checkSignature(file, b)
	}
	switch {
	case b.page == nil:
		c.problem("missing-page", seal.Name+pageSuffix, "the page is missing")
	case store.SHA256(b.page) != seal.Page:
		c.problem("edited-page", seal.Name+pageSuffix, "the page is not the one whose digest the report holds")
	}
}

func (c *checker) checkSignature(file string, b bundle) {
	seal := b.Report.Seal
	signer := slices.IndexFunc(c.keys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, b.data, b.signature) })
	switch {
	case b.signature == nil:
		c.problem("missing-signature", seal.Name+signatureSuffix, "the signature is missing")
	case signer >= 0:
		c.countUse(Fingerprint(c.keys[signer]))
	case !seal.Signed || slices.ContainsFunc(c.keys, func(key ed25519.PublicKey) bool { return Fingerprint(key) == seal.Key }):
		c.problem("edited", file, "it does not match its signature, so one of the two was changed")
	default:
		c.problem("wrong-key", file,
			"no key that was given signed it; it names the key %s, so add that with --key if you trust it", seal.Key)
	}
}

func (c *checker) countUse(fingerprint string) {
	i := slices.IndexFunc(c.Keys, func(key UsedKey) bool { return key.SHA256 == fingerprint })
	if i < 0 {
		i = len(c.Keys)
		c.Keys = append(c.Keys, UsedKey{SHA256: fingerprint})
	}
	c.Keys[i].Reports++
}

// checkStrays names the files that look like a report's, but that none vouches for.
func (c *checker) checkStrays() {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if !c.files[name] && IsFile(name) {
			c.notice(Pass, "stray", name, "no report here vouches for this file; "+
				"a run that was killed or overtaken leaves such files, and so does removing a report")
		}
	}
}
