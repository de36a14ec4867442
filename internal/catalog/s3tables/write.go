package s3tables

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store/remote"
)

func (*tableBucket) Admit(_ context.Context, name catalog.Name) error { return checkNewName(name) }

func (*tableBucket) Placements() catalog.Placement { return catalog.Placement{Managed: true} }

// Place creates the table without metadata, which makes the service assign its folder.
func (b *tableBucket) Place(ctx context.Context, name catalog.Name, _ string) (catalog.Placement, error) {
	if err := checkNewName(name); err != nil {
		return catalog.Placement{}, err
	}
	state, err := b.state(ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		err = b.inNamespace(ctx, name.Namespace, func() error {
			_, err := b.client.CreateTable(ctx, &s3tables.CreateTableInput{
				TableBucketARN: b.arn, Namespace: &name.Namespace[0], Name: &name.Table, Format: types.OpenTableFormatIceberg,
			})
			return err
		})
		if err != nil && !errors.Is(err, catalog.ErrConflict) {
			return catalog.Placement{}, fmt.Errorf("reserve %s: %w", name, err)
		}
		state, err = b.state(ctx, name)
	}
	if err != nil {
		return catalog.Placement{}, err
	}
	return catalog.Placement{Folder: state.folder, Managed: true}, nil
}

// inNamespace creates the namespace only if the request needs it, so that the permission is needed only then.
func (b *tableBucket) inNamespace(ctx context.Context, namespace []string, request func() error) error {
	if err := request(); !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	_, err := b.client.CreateNamespace(ctx, &s3tables.CreateNamespaceInput{TableBucketARN: b.arn, Namespace: namespace})
	if err != nil && !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	return request()
}

// Create is a swap from the empty pointer that Place leaves.
func (b *tableBucket) Create(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Pointer, error) {
	if err := checkNewName(name); err != nil {
		return catalog.Pointer{}, err
	}
	pointer, err := b.Swap(ctx, name, catalog.Pointer{}, to)
	if errors.Is(err, catalog.ErrNotFound) {
		return pointer, fmt.Errorf("registering %s as %s is %w: S3 Tables takes only files in a folder that it has assigned to that name",
			to.Location, name, catalog.ErrUnsupported)
	}
	return pointer, err
}

// Swap takes a fresh version token, which may change while the pointer does not.
func (b *tableBucket) Swap(ctx context.Context, name catalog.Name, from catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	parsed, err := metadata.Parse(to.Metadata)
	if err != nil {
		return catalog.Pointer{}, fmt.Errorf("%s: %w", to.Location, err)
	}
	state, err := b.stateAt(ctx, name, from)
	if err != nil {
		return catalog.Pointer{}, err
	}
	if !uri.Within(to.Location, state.folder) {
		return catalog.Pointer{}, fmt.Errorf("pointing %s at %s is %w: S3 Tables takes only files in %s",
			name, to.Location, catalog.ErrUnsupported, state.folder)
	}
	if catalog.IsPrimary(parsed.Properties) {
		// Its owner may now turn maintenance on, and a failback must turn it off again.
		b.unmaintained.Delete(state.folder)
	} else if _, done := b.unmaintained.Load(state.folder); !done {
		if err := b.stopMaintenance(ctx, name); err != nil {
			return catalog.Pointer{}, err
		}
		b.unmaintained.Store(state.folder, struct{}{})
		return b.Swap(ctx, name, from, to)
	}
	out, err := b.client.UpdateTableMetadataLocation(ctx, &s3tables.UpdateTableMetadataLocationInput{
		TableBucketARN: b.arn, Namespace: &name.Namespace[0], Name: &name.Table, VersionToken: &state.pointer.Token, MetadataLocation: &to.Location,
	})
	if err != nil {
		return catalog.Pointer{}, fmt.Errorf("update %s: %w", name, err)
	}
	return catalog.Pointer{Location: to.Location, Token: aws.ToString(out.VersionToken)}, nil
}

func (b *tableBucket) stateAt(ctx context.Context, name catalog.Name, at catalog.Pointer) (tableState, error) {
	state, err := b.state(ctx, name)
	if err == nil && !state.pointer.Same(at) {
		err = fmt.Errorf("%s was %w: it points to %q", name, catalog.ErrConflict, state.pointer.Location)
	}
	return state, err
}

func (b *tableBucket) Rename(ctx context.Context, from, to catalog.Name) error {
	if err := checkNewName(to); err != nil {
		return err
	}
	pointer, err := b.Load(ctx, from)
	if err != nil {
		return err
	}
	input := &s3tables.RenameTableInput{TableBucketARN: b.arn, Namespace: &from.Namespace[0], Name: &from.Table, VersionToken: &pointer.Token}
	if to.Namespace[0] != from.Namespace[0] {
		input.NewNamespaceName = &to.Namespace[0]
	}
	if to.Table != from.Table {
		input.NewName = &to.Table
	}
	err = b.inNamespace(ctx, to.Namespace, func() error {
		_, err := b.client.RenameTable(ctx, input)
		return err
	})
	return remote.Failure("rename "+from.String()+" to", to.String(), err)
}

func (b *tableBucket) Drop(_ context.Context, name catalog.Name) error {
	return fmt.Errorf("dropping %s is %w: S3 Tables would delete its files with it; "+
		"to do that, run aws s3tables delete-table", name, catalog.ErrUnsupported)
}
