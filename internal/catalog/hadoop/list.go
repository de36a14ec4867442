package hadoop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	parallelFolders = 16
	// deepest ends a walk that a symbolic link leads in circles.
	deepest = 16

	unnumbered = "an Iceberg table whose pointer is not in this catalog"
)

// child is a folder in a namespace: a table, something foreign, or else a namespace.
type child struct {
	name    string
	table   bool
	foreign string
}

func (ch child) isNamespace() bool { return !ch.table && ch.foreign == "" }

func (c *hadoopCatalog) Namespaces(ctx context.Context) ([][]string, error) {
	var all [][]string
	for queue := [][]string{{}}; len(queue) > 0; queue = queue[1:] {
		namespace := queue[0]
		if len(namespace) > deepest {
			return nil, fmt.Errorf("%s is more than %d namespaces deep; "+
				"check warehouse, and look for a link that leads in a circle", uri.Join(c.warehouse, namespace...), deepest)
		}
		children, err := c.children(ctx, namespace)
		if err != nil {
			return nil, err
		}
		// Java allows a table outside every namespace.
		if len(namespace) > 0 || slices.ContainsFunc(children, func(ch child) bool { return ch.table }) {
			all = append(all, namespace)
		}
		for _, ch := range children {
			if ch.isNamespace() {
				queue = append(queue, append(slices.Clone(namespace), ch.name))
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s is missing or holds no namespace; check warehouse", c.warehouse)
	}
	return all, nil
}

func (c *hadoopCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	children, err := c.children(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	for _, ch := range children {
		if !ch.isNamespace() {
			entries = append(entries, catalog.Entry{Name: catalog.Name{Namespace: namespace, Table: ch.name}, Foreign: ch.foreign})
		}
	}
	return entries, nil
}

func (c *hadoopCatalog) children(ctx context.Context, namespace []string) ([]child, error) {
	folder, err := c.folder(namespace)
	if err != nil {
		return nil, err
	}
	listing, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	names, err := c.files.Folders(listing, folder)
	if err != nil {
		return nil, storeFailure(err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.HasPrefix(name, ".") })
	return parallel.Map(ctx, parallelFolders, names, func(ctx context.Context, name string) (child, error) {
		return c.classify(ctx, uri.Join(folder, name))
	})
}

func (c *hadoopCatalog) classify(ctx context.Context, folder string) (child, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	versions, err := c.versions(ctx, folder, 1)
	found := child{name: uri.Base(folder), table: len(versions) > 0}
	if err == nil && !found.table {
		found.foreign, err = c.foreign(ctx, folder)
	}
	if err == nil && found.foreign == unnumbered {
		if _, err = c.current(ctx, folder); err == nil {
			found.table, found.foreign = true, ""
		} else if errors.Is(err, catalog.ErrNotFound) {
			err = nil
		}
	}
	return found, err
}

// foreign recognises other kinds of table, whose partitions must not be walked as namespaces.
func (c *hadoopCatalog) foreign(ctx context.Context, folder string) (string, error) {
	names, err := c.files.Folders(ctx, folder)
	switch {
	case err != nil:
		return "", storeFailure(err)
	case slices.Contains(names, "_delta_log"):
		return "a Delta table", nil
	case slices.Contains(names, ".hoodie"):
		return "a Hudi table", nil
	case len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(name, "=") }):
		return "a partitioned Hive table", nil
	case !slices.Contains(names, metadataFolder):
		return "", nil
	}
	// If the folder is a table that is named metadata, its first file lies deeper.
	kind, metadata := "", uri.Join(folder, metadataFolder)
	err = c.files.List(ctx, metadata, "", func(first store.Object) error {
		if uri.Dir(first.Path) == metadata {
			kind = unnumbered
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return kind, nil
	}
	return "", storeFailure(err)
}

// checkRoom refuses a table that would lie inside another or around another,
// because a listing stops at the outer one.
func (c *hadoopCatalog) checkRoom(ctx context.Context, name catalog.Name) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	table := uri.Join(c.warehouse, name.Levels()...)
	inner, err := c.files.Folders(ctx, table)
	if err != nil {
		return storeFailure(err)
	}
	var neighbours []string
	for _, folder := range inner {
		neighbours = append(neighbours, uri.Join(table, folder))
	}
	for depth := range name.Namespace {
		neighbours = append(neighbours, uri.Join(c.warehouse, name.Namespace[:depth+1]...))
	}
	for _, folder := range neighbours {
		versions, err := c.versions(ctx, folder, 1)
		if err != nil {
			return err
		}
		if len(versions) > 0 {
			return fmt.Errorf("the name %s is %w here: its folder and the table %s would lie one inside the other; "+
				"give it another name with `as`", name, catalog.ErrUnsupported, folder)
		}
	}
	return nil
}
