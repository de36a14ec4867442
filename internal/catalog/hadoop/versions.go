package hadoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	metadataFolder = "metadata"
	hintFile       = "version-hint.text"
	// onePage is how many version files a store lists in one request, with room to spare.
	onePage = 900
	// listEvery bounds how long a gap in the numbers can hide a newer version from look-ups.
	listEvery = 10 * time.Minute
)

var (
	// suffixes are in the order in which Java looks for them.
	suffixes = []string{".metadata.json", ".gz.metadata.json", ".metadata.json.gz"}
	// versionName also takes the codecs of other writers, such as v2.zstd.metadata.json.
	versionName = regexp.MustCompile(`^v(0|[1-9][0-9]{0,18})((?:\.[a-z0-9]+)?\.metadata\.json|\.metadata\.json\.gz)$`)
	errEnough   = errors.New("the listing has shown enough")
)

// version is a file v<number>, or the file of another style that the hint names.
type version struct {
	number int64
	// suffix is an index of suffixes, or otherStyle.
	suffix int
	file   store.Object
}

// sighting is the version that a table's last listing found.
type sighting struct {
	number int64
	hint   string
	at     time.Time
}

// otherStyle is the suffix of a file that Java would not look for.
const otherStyle = -1

// pointer drops an ETag's quotes, which a listing and a Stat may not agree on.
func (v version) pointer() catalog.Pointer {
	return catalog.Pointer{Location: v.file.Path, Revision: strings.Trim(v.file.Version, `"`)}
}

func versionPath(table string, number int64, suffix int) string {
	return uri.Join(table, metadataFolder, "v"+strconv.FormatInt(number, 10)+suffixes[suffix])
}

func (c *hadoopCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	table, err := c.tableFolder(name)
	if name.View {
		return catalog.Pointer{}, fmt.Errorf("%w, so it is %w", err, catalog.ErrNotFound)
	}
	if err != nil {
		return catalog.Pointer{}, err
	}
	if idle, ok := c.unchanged(ctx, table); ok {
		return idle.pointer(), nil
	}
	current, err := c.current(ctx, table)
	return current.pointer(), err
}

// unchanged spares an idle table the listing, which costs a dozen look-ups and
// grows with its history. As for Java, a version is current while it has no successor.
func (c *hadoopCatalog) unchanged(ctx context.Context, table string) (version, bool) {
	seen, _ := c.seen.Load(table)
	last, _ := seen.(sighting)
	if time.Since(last.at) > listEvery {
		return version{}, false
	}
	// A writer whose names cannot be guessed says in the hint that it has committed.
	if hint, err := c.readHint(ctx, table); err != nil || hint != last.hint {
		return version{}, false
	}
	// In this order, since a successor that has been cleaned up went after the version itself.
	if _, err := c.stat(ctx, table, last.number+1); !errors.Is(err, store.ErrNotFound) {
		return version{}, false
	}
	found, err := c.stat(ctx, table, last.number)
	return found, err == nil
}

// current finds a table's version afresh, and remembers it.
func (c *hadoopCatalog) current(ctx context.Context, table string) (version, error) {
	hint, err := c.readHint(ctx, table)
	if err != nil {
		return version{}, err
	}
	found, err := c.highest(ctx, table, hint)
	if err == nil || errors.Is(err, catalog.ErrNotFound) {
		found, err = c.laterByHint(ctx, table, hint, found, err)
	}
	// Numbers past Java's range are times, so the next cannot be guessed.
	if err == nil && found.suffix != otherStyle && found.number <= math.MaxInt32 {
		c.seen.Store(table, sighting{found.number, hint, time.Now()})
	} else {
		c.seen.Delete(table)
	}
	return found, err
}

// highest prefers a listing, which no hint can mislead. Only a table with more
// versions than one request lists starts from its hint.
func (c *hadoopCatalog) highest(ctx context.Context, table, hint string) (version, error) {
	listed, err := c.versions(ctx, table, onePage)
	if err == nil && len(listed) == onePage {
		hinted, hintErr := c.followHint(ctx, table, hint)
		if hintErr == nil && hinted.number >= listed[onePage-1].number {
			return hinted, nil
		}
		listed, err = c.versions(ctx, table, everyVersion)
	}
	if err != nil {
		return version{}, err
	}
	if len(listed) == 0 {
		return version{}, fmt.Errorf("%w: %s holds no v<N>.metadata.json", catalog.ErrNotFound, uri.Join(table, metadataFolder))
	}
	return listed[len(listed)-1], nil
}

const everyVersion = -1

// versions lists up to limit version files, and sorts them with the current one last.
func (c *hadoopCatalog) versions(ctx context.Context, table string, limit int) ([]version, error) {
	var found []version
	folder := uri.Join(table, metadataFolder)
	// Manifests and manifest lists start with a UUID or "snap-", and so sort before this.
	err := c.files.List(ctx, folder, "v", func(file store.Object) error {
		parts := versionName.FindStringSubmatch(strings.TrimPrefix(file.Path, folder+"/"))
		if parts == nil {
			return nil
		}
		number, err := strconv.ParseInt(parts[1], 10, 64)
		if err != nil || number == math.MaxInt64 {
			return fmt.Errorf("%s has a version number past the limit of %d; rename it", file.Path, int64(math.MaxInt64-1))
		}
		found = append(found, version{number, slices.Index(suffixes, parts[2]), file})
		if len(found) == limit {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, storeFailure(err)
	}
	slices.SortFunc(found, func(a, b version) int { return cmp.Or(cmp.Compare(a.number, b.number), b.rank()-a.rank()) })
	return found, nil
}

// rank orders the files of one number, with Java's first choice lowest.
func (v version) rank() int {
	if v.suffix == otherStyle {
		return len(suffixes)
	}
	return v.suffix
}

// followHint fails if the hint is absent, is no number, names no file or lags far behind.
func (c *hadoopCatalog) followHint(ctx context.Context, table, hint string) (version, error) {
	const farthestLag = 16
	number, err := strconv.ParseInt(hint, 10, 32)
	if err != nil {
		return version{}, err
	}
	current, err := c.stat(ctx, table, number)
	for err == nil && current.number < number+farthestLag {
		var next version
		if next, err = c.stat(ctx, table, current.number+1); errors.Is(err, store.ErrNotFound) {
			return current, nil
		}
		current = next
	}
	return version{}, cmp.Or(err, errEnough)
}

func (c *hadoopCatalog) stat(ctx context.Context, table string, number int64) (version, error) {
	for suffix := range suffixes {
		file, err := c.files.Stat(ctx, versionPath(table, number, suffix))
		if !errors.Is(err, store.ErrNotFound) {
			return version{number, suffix, file}, storeFailure(err)
		}
	}
	return version{}, fmt.Errorf("%s: %w", versionPath(table, number, 0), store.ErrNotFound)
}
