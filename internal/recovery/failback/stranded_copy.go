package failback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const snapshotsInWords = 20

// The sides that a stranded table can be on.
const (
	atSource      = "source"
	atDestination = "destination"
)

// stranded is a version that is to be kept as a table of its own, since the primary lacks commits that it has.
type stranded struct {
	replica.Found
	// name and id are the new table's.
	name catalog.Name
	id   string
	// side is atSource or atDestination, and holds describes the snapshots that only this version has.
	side, holds string

	from   replica.Source
	to     replica.Destination
	folder string
	// shared are the data files that something else keeps. It gets its own copy of all others.
	shared map[string]bool
	// file is its metadata file, once it has one.
	file string
	// notCopied says that its manifests could not be copied, so that it stays on the files that it had.
	notCopied bool
	// lostFiles says that some of its data files were gone, so that it still names them where they were.
	lostFiles bool
}

// newStranded takes all names from the version's content, so that doing it again changes nothing.
func newStranded(version replica.Found, of catalog.Name, side string, snapshots []string) stranded {
	id := uuid.NewSHA1(uuid.NameSpaceOID, version.JSON).String()
	// Lower case, digits and underscores are what every catalog takes.
	words := strings.FieldsFunc(strings.ToLower(of.String()), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := catalog.Name{Namespace: []string{pattern.StrandedNamespace}, Table: strings.Join(append(words, id[:8]), "_"), View: of.View}
	return stranded{Found: version, name: name, id: id, side: side, holds: describeSnapshots(snapshots)}
}

// copyID names a copy's files, receipts and metadata file. Their content depends on what
// is left in place, and an attempt that broke off may have left other files there.
// If the table has been renamed since, that attempt had another folder too.
func (s *stranded) copyID() string {
	shared := strings.Join(slices.Sorted(maps.Keys(s.shared)), "\n")
	return uuid.NewSHA1(uuid.NameSpaceOID, fmt.Appendf(nil, "%s\n%s\n%t\n%s", s.SHA256(), s.folder, s.notCopied, shared)).String()
}

// ownPaths leaves the shared files where they are, and maps all others into a folder.
type ownPaths struct {
	*rewrite.Mapping
	shared map[string]bool
}

func (p ownPaths) Copied(recorded string) (string, error) {
	if p.shared[recorded] {
		return recorded, nil
	}
	return p.Mapping.Copied(recorded)
}

// keepStranded copies what only the version reaches into its folder, and registers it. From is
// the pointer of a table that is there already, and is to be changed only if it needs more copies.
func (t *table) keepStranded(ctx context.Context, s *stranded, from *catalog.Pointer) error {
	if from == nil && t.op.Agreed != nil && !t.op.Agreed[s.name.String()] {
		return fmt.Errorf("the table at the %s has had a commit since the plan was shown; stop its writers, and run this again", s.side)
	}
	err := t.copyStranded(ctx, s, from)
	if err != nil {
		return fmt.Errorf("keep the commits that the primary lacks as %s at the %s: %w", s.name, s.side, err)
	}
	if warning := s.to.SharingWarning(ctx, s.name.String(), s.Location); warning != "" && from == nil {
		t.Warn("%s", warning)
	}
	if s.file != "" {
		t.addStranded(recovery.Stranded{
			Table: s.name.String(), MetadataLocation: s.file, Holds: s.holds, Side: s.side, OwnFiles: !s.notCopied,
		})
	}
	return nil
}

func (t *table) copyStranded(ctx context.Context, s *stranded, from *catalog.Pointer) error {
	if from == nil {
		if at, _ := s.to.Load(ctx, s.name); at != nil {
			s.file = at.Location
			return nil
		}
		if t.dryRun {
			s.file = replica.FirstFile(s.folder, s.copyID())
			return nil
		}
	} else if needed, err := t.needsCopies(ctx, s); !needed {
		return err
	}
	s.to.Expect(s.name, s.folder)
	content, err := t.copyOwnFiles(ctx, s)
	if lack, lost := errors.AsType[*replication.LackError](err); lost {
		t.Warn("%s stays on the files that it has, and not all of it can be read: %s", s.name, lack.Describe())
		if from != nil {
			return nil
		}
		content = s.JSON
		s.notCopied = true
	} else if err != nil {
		return err
	}
	if err := t.pinLeftInPlace(ctx, s); err != nil {
		return err
	}
	edit := replica.Separate(metadata.RoleStranded, s.id, s.folder)
	edit.Properties[metadata.Source] = t.Table
	edit.Properties[metadata.SourceMetadata] = s.Properties[metadata.SourceMetadata]
	if content, err = edit.Apply(content); err != nil {
		return err
	}
	s.file = replica.FirstFile(s.folder, s.copyID())
	_, err = s.to.Publish(ctx, s.name, from, catalog.Version{Location: s.file, Metadata: content})
	if errors.Is(err, catalog.ErrUnsupported) {
		t.Warn("the %s's catalog cannot hold %s (%v); register %s elsewhere to query it", s.side, s.name, err, s.file)
		return nil
	}
	return err
}

// pinLeftInPlace keeps prunes from the replica's files that a damaged version goes on naming. A later pass may put the lost ones back.
// The point may be broken or gone: the pin then keeps what the table itself reaches.
func (t *table) pinLeftInPlace(ctx context.Context, s *stranded) error {
	promoted := s.Properties[metadata.Point]
	if s.side != atDestination || !s.notCopied && !s.lostFiles || promoted == "" || s.to.AutomaticRemoval(ctx) != "" {
		return nil
	}
	point, _, err := t.replica.Ledger.Point(promoted)
	if err != nil {
		return err
	}
	point.Metadata = promoted
	return replica.NewRestored(s.name, point).Pin.SetIf(ctx, t.replica.Ledger, nil)
}

// hasOwnFiles reports whether a stranded table's manifests are in its own folder.
func hasOwnFiles(document replica.Document) bool {
	current := document.Current()
	return current == nil || uri.Within(current.ManifestList, document.Location) || len(current.Manifests) > 0
}

// leaveMissing leaves the data files that are gone where they were, so that all others can be copied.
func (t *table) leaveMissing(ctx context.Context, s *stranded, files *scope.Table) error {
	contents, err := s.Contents(ctx, files, files.Keys)
	if err != nil {
		return err
	}
	maps.DeleteFunc(contents, func(path string, _ bool) bool { return s.shared[path] })
	paths := slices.Sorted(maps.Keys(contents))
	missing := replica.Map(paths, func(path string) bool {
		_, err := files.Stat(ctx, path)
		return errors.Is(err, store.ErrNotFound)
	})
	for i, path := range paths {
		if missing[i] {
			s.shared[path] = true
		}
	}
	if i := slices.Index(missing, true); i >= 0 {
		s.lostFiles = true
		t.Warn("not all of %s can be read, since files of it were lost before, such as %s", s.name, paths[i])
	}
	return nil
}

// needsCopies reports whether a stranded table still rests on a file that is no longer shared.
func (t *table) needsCopies(ctx context.Context, s *stranded) (bool, error) {
	contents, err := s.Contents(ctx, s.to.Store, s.to.Keys)
	needed := s.Location != s.folder
	for path := range contents {
		if uri.Within(path, s.folder) {
			s.shared[path] = true
		}
		needed = needed || !s.shared[path]
	}
	return needed && err == nil, err
}

func (t *table) copyOwnFiles(ctx context.Context, s *stranded) ([]byte, error) {
	version, err := s.from.Version(ctx, s.Name, s.Pointer)
	if err != nil {
		return nil, err
	}
	access := s.from.AccessTo(s.Name)
	access.Allow = slices.Concat(access.Allow, t.replica.Homes())
	if err := t.leaveMissing(ctx, s, access.Table(version.Home)); err != nil {
		return nil, err
	}
	attempt := s.copyID()
	l := t.op.Destination.Ledger(uri.Join(t.replica.Folder(), "stranded", attempt))
	origin := &state.Origin{UUID: s.id, Folder: uri.Join(s.folder, attempt), Location: version.Location}
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	if err := start(ctx, l, origin); err != nil {
		return nil, err
	}
	job := replication.NewJob(access, version, s.to, l, nil)
	job.Paths = ownPaths{rewrite.NewMapping(origin.Location, origin.Folder, nil), s.shared}
	job.Shared = s.shared
	job.Recheck = job.Base.Head
	pass := t.newPass(job, version, replica.Shape{})
	way := direction{fromSource: access.Keys.AtSource, toSource: s.to.AtSource}
	skipBroken := config.Settings{SkipBrokenSnapshots: true}
	if err := pass.SkipBroken(pass.Plan(ctx), skipBroken); err != nil {
		return nil, way.blame(err)
	}
	defer pass.Close(ctx)
	if err := pass.SkipBroken(pass.Copy(ctx), skipBroken); err != nil {
		return nil, way.blame(err)
	}
	prepared, err := pass.Prepare(ctx, s.Name.String(), s.name.String())
	return prepared.Content, err
}

func describeSnapshots(snapshots []string) string {
	switch more := len(snapshots) - snapshotsInWords; {
	case len(snapshots) == 0:
		return "no new snapshot, but other metadata or older history"
	case more > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(snapshots[:snapshotsInWords], ", "), more)
	}
	return strings.Join(snapshots, ", ")
}
