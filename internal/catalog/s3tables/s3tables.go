// Package s3tables is a table bucket of Amazon S3 Tables.
package s3tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/awscall"
)

var validName = regexp.MustCompile(`^[0-9a-z_]{1,255}$`)

type tableBucket struct {
	client *s3tables.Client
	arn    *string
	// unmaintained holds the folders of the tables whose maintenance this process has turned off.
	unmaintained  sync.Map
	toldOfRemoval atomic.Bool
}

// Open reads the properties and makes no request.
func Open(ctx context.Context, props map[string]string) (catalog.Catalog, error) {
	text := cmp.Or(props["s3tables.warehouse"], props["warehouse"])
	bucket, err := arn.Parse(text)
	if err != nil || bucket.Service != "s3tables" || !strings.HasPrefix(bucket.Resource, "bucket/") || strings.Count(bucket.Resource, "/") != 1 {
		return nil, errors.New("s3tables catalog: warehouse must be a table bucket's ARN, as in arn:aws:s3tables:us-west-2:111122223333:bucket/name")
	}
	withRegion := map[string]string{"s3tables.region": bucket.Region}
	maps.Copy(withRegion, props)
	config, err := awscall.Config(ctx, withRegion, "s3tables")
	if err != nil {
		return nil, fmt.Errorf("s3tables catalog: %w", err)
	}
	return &tableBucket{client: s3tables.NewFromConfig(config), arn: &text}, nil
}

// checkLevels passes what the API accepts in a path.
func checkLevels(namespace []string, table ...string) error {
	if len(namespace) != 1 {
		return fmt.Errorf("the namespace %q is %w: S3 Tables has one level of namespaces; "+
			"give the table another name with `as`", strings.Join(namespace, "."), catalog.ErrUnsupported)
	}
	for _, level := range append(table, namespace[0]) {
		if !validName.MatchString(level) {
			return fmt.Errorf("the name %q is %w: S3 Tables takes up to 255 lower-case letters, digits and underscores; "+
				"give the table another name with `as`", level, catalog.ErrUnsupported)
		}
	}
	return nil
}

// checkNewName adds the rules that hold only for names that users make.
func checkNewName(name catalog.Name) error {
	if name.View {
		return fmt.Errorf("the view %s is %w: S3 Tables holds only tables", name, catalog.ErrUnsupported)
	}
	if err := checkLevels(name.Namespace, name.Table); err != nil {
		return err
	}
	namespace := name.Namespace[0]
	if strings.HasPrefix(namespace, "aws") || strings.Trim(namespace, "_") != namespace || strings.Trim(name.Table, "_") != name.Table {
		return fmt.Errorf("the name %s is %w: in S3 Tables no name starts or ends with an underscore, and no namespace starts with aws; "+
			"give the table another name with `as`", name, catalog.ErrUnsupported)
	}
	return nil
}

func (b *tableBucket) Namespaces(ctx context.Context) ([][]string, error) {
	var all [][]string
	for pages := s3tables.NewListNamespacesPaginator(b.client, &s3tables.ListNamespacesInput{TableBucketARN: b.arn}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", *b.arn, err)
		}
		for _, summary := range page.Namespaces {
			all = append(all, summary.Namespace)
		}
	}
	return all, nil
}

func (b *tableBucket) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	if err := checkLevels(namespace); err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	input := &s3tables.ListTablesInput{TableBucketARN: b.arn, Namespace: &namespace[0]}
	for pages := s3tables.NewListTablesPaginator(b.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", namespace[0], err)
		}
		for _, summary := range page.Tables {
			entries = append(entries, catalog.Entry{Name: catalog.Name{Namespace: namespace, Table: aws.ToString(summary.Name)}})
		}
	}
	return entries, nil
}

// tableState has no pointer Location while the table is only reserved.
type tableState struct {
	pointer catalog.Pointer
	folder  string
}

func (b *tableBucket) state(ctx context.Context, name catalog.Name) (tableState, error) {
	if name.View {
		return tableState{}, fmt.Errorf("%w, so it is %w", checkNewName(name), catalog.ErrNotFound)
	}
	if err := checkLevels(name.Namespace, name.Table); err != nil {
		return tableState{}, err
	}
	out, err := b.client.GetTableMetadataLocation(ctx, &s3tables.GetTableMetadataLocationInput{
		TableBucketARN: b.arn, Namespace: &name.Namespace[0], Name: &name.Table,
	})
	if err != nil {
		return tableState{}, fmt.Errorf("load %s: %w", name, err)
	}
	if aws.ToString(out.WarehouseLocation) == "" {
		return tableState{}, fmt.Errorf("load %s: the answer holds no warehouse location; check s3tables.endpoint", name)
	}
	pointer := catalog.Pointer{Location: aws.ToString(out.MetadataLocation), Token: aws.ToString(out.VersionToken)}
	return tableState{pointer, *out.WarehouseLocation}, nil
}

func (b *tableBucket) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	state, err := b.state(ctx, name)
	if err == nil && state.pointer.Location == "" {
		return catalog.Pointer{}, fmt.Errorf("%s is %w: its name is reserved, but it has no metadata yet", name, catalog.ErrNotFound)
	}
	return state.pointer, err
}

func (b *tableBucket) Conditional(context.Context) (bool, error) { return true, nil }

func (b *tableBucket) Close() error { return nil }
