package replication

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// lookAgainAfter is well below a day, the least age at which S3 Tables removes a file.
var lookAgainAfter = 6 * time.Hour

// maintain warns if the service's own jobs may change the replica.
func (s *run) maintain(ctx context.Context) {
	maintainer, ok := s.to.Catalog.(catalog.Maintainer)
	if !ok {
		return
	}
	role := map[string]string{metadata.Role: metadata.RoleReplica}
	if err := maintainer.Maintain(ctx, s.Destination, replica.PointerOf(*s.result.Point), role); err != nil {
		s.warn(err.Error())
	}
}

// filesToRecheck picks the files that a receipt no longer vouches for, since a service that manages the folder may remove all that
// the catalog's version does not reach. Only the top of that version is read, so a pass still costs what has changed.
func (s *run) filesToRecheck(ctx context.Context, t *target) func(path string) bool {
	if !s.to.Managed() {
		return nil
	}
	reached := map[string]bool{}
	for _, path := range s.topFiles(ctx, t) {
		reached[path] = true
	}
	return func(path string) bool { return !reached[path] }
}

// topFiles returns a replica's manifest lists and statistics, and its current snapshot's manifests, as far as they can be read.
func (s *run) topFiles(ctx context.Context, t *target) (paths []string) {
	if !t.registered || t.pointer == nil {
		return nil
	}
	document, err := s.to.Read(ctx, s.Destination, *t.pointer)
	if err != nil {
		return nil
	}
	for _, snapshot := range document.Snapshots {
		paths = append(append(paths, snapshot.ManifestList), snapshot.Manifests...)
	}
	for _, statistics := range slices.Concat(document.Statistics, document.PartitionStats) {
		paths = append(paths, statistics.Path)
	}
	if current := document.Current(); current != nil && current.ManifestList != "" {
		list, _ := document.Manifests(s.to.Store, s.to.Keys).Read(ctx, current.ManifestList)
		manifests, _ := replica.ManifestsIn(list)
		paths = append(paths, manifests...)
	}
	return paths
}

// mustLookAgain reports whether a copy took so long that the service may have removed its first files. The next
// attempt looks for them. One that copied less than those before it is such a look, and goes on to publish.
func (s *run) mustLookAgain(ctx context.Context, pass *Pass, began time.Time) bool {
	return time.Since(began) > lookAgainAfter && pass.files.Done().BytesCopied > s.result.Totals.BytesCopied && s.to.AutomaticRemoval(ctx) != ""
}

// withRemovalWarning keeps a guard's alert from promising what a pin cannot do.
func (s *run) withRemovalWarning(ctx context.Context, alert string) string {
	if alert == "" {
		return ""
	}
	if removal := s.to.AutomaticRemoval(ctx); removal != "" {
		return alert + "; restore it now if you need it, because no pin holds here: " + removal
	}
	return alert
}
