package rehearse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// folder is one that a rehearsal has written to. Each catalog places tables in its own way, so they are noted as they are met.
type folder struct {
	Side side   `json:"side"`
	Path string `json:"path"`
}

// folders are those of the running rehearsal.
type folders struct {
	mu    sync.Mutex
	noted []folder
}

func (f *folders) all() []folder {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.noted)
}

// folderOf cuts a path after the first folder that has the id in its name. It is empty if the path lacks the id.
func (i id) folderOf(path string) string {
	before, after, found := strings.Cut(path, string(i))
	if !found {
		return ""
	}
	rest, _, _ := strings.Cut(after, "/")
	return before + string(i) + rest
}

// permit refuses any change outside a rehearsal's folders, whatever the commands do, and notes each folder before its first file.
func (r *rehearsal) permit(on string, call observe.Call) error {
	switch call.Op {
	case observe.Open, observe.Stat, observe.List, observe.Folders:
		return nil
	case observe.Delete, observe.AbortUploads:
		if pattern.RehearsalIn(call.Path) != "" {
			return nil
		}
	}
	own := r.id.folderOf(call.Path)
	switch {
	case own == "" && r.side(side(on)).Managed():
		// The service names the folder, and deletes it with the table.
		return nil
	case own == "":
		return fmt.Errorf("%s %s: that is outside the rehearsal's folders", call.Op, call.Path)
	case side(on) == destination && uri.Within(own, r.rehearsals()):
		return nil
	}
	return r.note(folder{side(on), own})
}

func (r *rehearsal) note(f folder) error {
	r.folders.mu.Lock()
	defer r.folders.mu.Unlock()
	if slices.Contains(r.folders.noted, f) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	content, _ := json.Marshal(f) // Strings always encode.
	path := uri.Join(r.notesOf(r.id), store.SHA256(content)+".json")
	if err := store.Ensure(ctx, r.link.Destination.Store, path, content); err != nil {
		return err
	}
	r.folders.noted = append(r.folders.noted, f)
	return nil
}

func (r *rehearsal) notesOf(of id) string { return uri.Join(r.folderOf(of), "folders") }

// readNotes believes only a folder that has the id in its own name: whoever can write a note may not be allowed to delete.
func (r *rehearsal) readNotes(ctx context.Context, of id) (noted []folder, _ error) {
	files := r.link.Destination.Store
	paths, err := store.Paths(ctx, files, r.notesOf(of), "")
	for _, path := range paths {
		content, err := store.ReadAll(ctx, files, path)
		if err != nil {
			return nil, err
		}
		var f folder
		if json.Unmarshal(content, &f) == nil && f.Path != "" && of.folderOf(f.Path) == f.Path {
			noted = append(noted, f)
		}
	}
	return noted, err
}
