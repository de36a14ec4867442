// Package hadoop is the catalog that is only a layout of folders: a table is
// <warehouse>/<namespace>/<table>, and its pointer is the highest
// metadata/v<N>.metadata.json there.
package hadoop

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// callTimeout bounds the work on one table or folder.
const callTimeout = 2 * time.Minute

var uuidStart = regexp.MustCompile(`^[0-9a-fA-F]{8}`)

type hadoopCatalog struct {
	files     store.Store
	warehouse string

	// seen maps a table's folder to its sighting.
	seen sync.Map
}

// Open reads the properties and makes no request.
func Open(_ context.Context, props map[string]string, files store.Store) (catalog.Catalog, error) {
	warehouse := props["warehouse"]
	if warehouse == "" {
		return nil, errors.New("hadoop catalog: warehouse is missing; give the folder that holds the namespaces, such as s3://bucket/warehouse")
	}
	if uri.Parse(warehouse).Scheme == "" {
		return nil, fmt.Errorf("hadoop catalog: warehouse is %q; give an absolute path or a URI", warehouse)
	}
	return &hadoopCatalog{files: files, warehouse: warehouse}, nil
}

// Place answers with a folder inside the table's. Anywhere else in the
// warehouse, Java would list the metadata files there as a second table.
func (c *hadoopCatalog) Place(ctx context.Context, name catalog.Name, uuid string) (catalog.Placement, error) {
	if err := c.Admit(ctx, name); err != nil {
		return catalog.Placement{}, err
	}
	start := uuidStart.FindString(uuid)
	if start == "" {
		// The source chose this text, so it must not become a path as it is.
		start = fmt.Sprintf("%.4x", sha256.Sum256([]byte(uuid)))
	}
	return catalog.Placement{Folder: uri.Join(c.warehouse, append(name.Levels(), start)...)}, nil
}

func (c *hadoopCatalog) Placements() catalog.Placement { return catalog.Placement{Folder: c.warehouse} }

func (c *hadoopCatalog) Folder(name catalog.Name) string {
	return uri.Join(c.warehouse, name.Levels()...)
}

func (c *hadoopCatalog) Rename(_ context.Context, from, _ catalog.Name) error {
	return fmt.Errorf("renaming %s is %w: in a Hadoop catalog a table's name is its folder", from, catalog.ErrUnsupported)
}

func (c *hadoopCatalog) Conditional(context.Context) (bool, error) { return true, nil }

func (c *hadoopCatalog) Close() error { return nil }

func (c *hadoopCatalog) tableFolder(name catalog.Name) (string, error) {
	if name.View {
		return "", fmt.Errorf("the view %s is %w: a Hadoop catalog holds only tables", name, catalog.ErrUnsupported)
	}
	return c.folder(name.Levels())
}

func (c *hadoopCatalog) folder(levels []string) (string, error) {
	for _, level := range levels {
		if level == "" || strings.HasPrefix(level, ".") || strings.ContainsAny(level, "/\x00") {
			return "", fmt.Errorf("the name %q is %w: in a Hadoop catalog it is a folder, which cannot start with a dot or hold a slash; "+
				"give the table another name with `as`", level, catalog.ErrUnsupported)
		}
	}
	return uri.Join(c.warehouse, levels...), nil
}

// storeFailure gives a store's error the catalog's cause.
func storeFailure(err error) error {
	if errors.Is(err, store.ErrDenied) {
		return fmt.Errorf("%w to the warehouse: %w", catalog.ErrDenied, err)
	}
	return err
}
