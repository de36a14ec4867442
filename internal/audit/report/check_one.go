package report

import (
	"context"
	"crypto/ed25519"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

var limitsOfOne = []string{
	"that the report is in the chain, or that no other was removed: check the folder for that",
	"that no later report says otherwise",
	"that the checks which the report describes were sound, or honestly run",
}

// IsFile reports whether a path ends as a report's files do.
func IsFile(path string) bool {
	return slices.Contains([]string{jsonSuffix, signatureSuffix, pageSuffix}, filepath.Ext(path))
}

// CheckOne tests the report that a file belongs to against its signature and its page, which lie beside it.
func CheckOne(ctx context.Context, s store.Store, path string, keys []ed25519.PublicKey) (Checked, error) {
	c, file := newChecker(s, uri.Dir(path), keys), uri.Base(path)
	c.Subject, c.CannotShow = OneReport, limitsOfOne
	data, err := store.ReadAll(ctx, s, path)
	if err != nil {
		return Checked{}, err
	}
	candidates, err := c.candidatesFor(ctx, file)
	if err != nil {
		return Checked{}, err
	}
	for b, err := range readEach(ctx, candidates, c.readBundle) {
		switch {
		case err != nil:
			return Checked{}, err
		case b.Report == nil && uri.Base(b.Path) == file:
			c.problem("unreadable", file, "%v", b.Err)
			return c.Checked, nil
		case b.Report != nil && b.vouchesFor(file, data):
			c.checkAlone(b)
			return c.Checked, nil
		}
	}
	c.problem("stray", file, "no report beside it vouches for it: it was changed, or its report's JSON file is missing or damaged")
	return c.Checked, nil
}

// candidatesFor returns the JSON files that may be those of a file's report. A page may be a copy under any name.
func (c *checker) candidatesFor(ctx context.Context, file string) (paths []string, err error) {
	if strings.HasSuffix(file, jsonSuffix) {
		return []string{uri.Join(c.folder, file)}, nil
	}
	if _, err := c.list(ctx); err != nil {
		return nil, err
	}
	stem := file[:strings.LastIndex(file, ".")]
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(c.files))) {
		if strings.HasSuffix(name, jsonSuffix) && (!reportName.MatchString(stem) || numberOf(name) == numberOf(file)) {
			paths = append(paths, uri.Join(c.folder, name))
		}
	}
	return paths, nil
}

func (b bundle) vouchesFor(file string, data []byte) bool {
	seal := b.Report.Seal
	return slices.Contains([]string{uri.Base(b.Path), seal.Name + pageSuffix, seal.Name + signatureSuffix}, file) ||
		store.SHA256(data) == seal.Page
}

func (c *checker) checkAlone(b bundle) {
	c.checkReport(b)
	only := c.chains[b.Report.Warehouse][0]
	c.checkUnsigned([]link{only})
	if only.Number <= 0 {
		c.notice(Incomplete, "outside-chain", only.file, "it was written outside the chain: %s", only.Seal.Outside)
		return
	}
	only.First = only.Number
	c.Heads = append(c.Heads, only.Head)
}
