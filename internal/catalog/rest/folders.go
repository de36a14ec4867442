package rest

import (
	"slices"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// folders maps a folder, in canonical form, to the names that may lead to credentials for it.
type folders struct {
	mu    sync.RWMutex
	known map[string]folder
}

type folder struct {
	// spelled is the folder as it was first given, since a server may tell s3 from s3a.
	spelled string
	// names has the most recently seen first.
	names []catalog.Name
}

func (c *restCatalog) Expect(name catalog.Name, spelled string) {
	spelled = strings.TrimRight(spelled, "/")
	key := uri.Canonical(spelled)
	c.folders.mu.Lock()
	defer c.folders.mu.Unlock()
	if c.folders.known == nil {
		c.folders.known = map[string]folder{}
	}
	entry, known := c.folders.known[key]
	if !known {
		entry.spelled = spelled
	}
	others := slices.DeleteFunc(slices.Clone(entry.names), func(other catalog.Name) bool { return other.String() == name.String() })
	entry.names = append([]catalog.Name{name}, others...)
	c.folders.known[key] = entry
}

// noteFolder takes a table's folder from the path of its metadata file, so that a load need not parse the metadata.
func (c *restCatalog) noteFolder(name catalog.Name, metadataFile string) {
	if i := strings.LastIndex(metadataFile, "/metadata/"); i > 0 {
		c.Expect(name, metadataFile[:i])
	}
}

func (c *restCatalog) FolderOf(path string) string {
	c.folders.mu.RLock()
	defer c.folders.mu.RUnlock()
	for path = uri.Canonical(path); strings.Contains(path, "/"); {
		path = path[:strings.LastIndexByte(path, '/')]
		if entry, known := c.folders.known[path]; known {
			return entry.spelled
		}
	}
	return ""
}

func (f *folders) namesOf(spelled string) []catalog.Name {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.known[uri.Canonical(spelled)].names
}
