package lakeformation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"github.com/icemirror/icemirror/internal/access"
)

// tags are a resource's LF-tags. Lake Formation keeps keys and values in lower case, and one value for each key.
type tags map[string]string

// overlaid returns what a resource has that inherits t, and has some tags of its own.
func (t tags) overlaid(own []types.LFTagPair) tags {
	all := tags{}
	maps.Copy(all, t)
	for _, pair := range own {
		for _, value := range pair.TagValues {
			all[strings.ToLower(aws.ToString(pair.TagKey))] = strings.ToLower(value)
		}
	}
	return all
}

// match wants, for every key of an expression, one of its values.
func (t tags) match(expression []types.LFTag) bool {
	for _, wanted := range expression {
		value, tagged := t[strings.ToLower(aws.ToString(wanted.TagKey))]
		fits := func(one string) bool { return one == "*" || strings.ToLower(one) == value }
		if !tagged || !slices.ContainsFunc(wanted.TagValues, fits) {
			return false
		}
	}
	return len(expression) > 0
}

func describe(expression []types.LFTag) string {
	var terms []string
	for _, tag := range expression {
		terms = append(terms, aws.ToString(tag.TagKey)+"="+strings.Join(slices.Sorted(slices.Values(tag.TagValues)), "|"))
	}
	slices.Sort(terms)
	return "the LF-tags " + strings.Join(terms, " and ")
}

func (l *listing) tagsOf(ctx context.Context, resource *types.Resource) (*lakeformation.GetResourceLFTagsOutput, error) {
	out, err := l.client.GetResourceLFTags(ctx, &lakeformation.GetResourceLFTagsInput{CatalogId: l.id, Resource: resource})
	if err != nil {
		return nil, fmt.Errorf("read the LF-tags: %w", advise(err))
	}
	return out, nil
}

func (l *listing) tagsOfDatabase(ctx context.Context, name string) (tags, error) {
	ask, _ := l.databaseTags.LoadOrStore(name, sync.OnceValues(func() (tags, error) {
		out, err := l.tagsOf(ctx, &types.Resource{Database: &types.DatabaseResource{CatalogId: l.id, Name: &name}})
		if err != nil {
			return nil, err
		}
		return tags{}.overlaid(out.LFTagOnDatabase), nil
	}))
	return ask.(func() (tags, error))()
}

// addTagged asks for no tags in a catalog where no grant goes by them.
func (r *resolver) addTagged(ctx context.Context) error {
	if len(r.onTags) == 0 {
		return nil
	}
	ofDatabase, err := r.tagsOfDatabase(ctx, r.key.Database)
	if err != nil {
		return err
	}
	out, err := r.tagsOf(ctx, r.table(r.key))
	if err != nil {
		return err
	}
	ofTable := ofDatabase.overlaid(out.LFTagsOnTable)
	ofColumns := map[string]tags{}
	for _, column := range out.LFTagsOnColumns {
		if own := ofTable.overlaid(column.LFTags); !maps.Equal(own, ofTable) {
			ofColumns[strings.ToLower(aws.ToString(column.Name))] = own
		}
	}
	r.noteTags(ofTable, ofColumns)
	for _, p := range r.onTags {
		policy := p.Resource.LFTagPolicy
		limits := access.Grant{Via: describe(policy.Expression)}
		switch {
		case policy.ResourceType == types.ResourceTypeTable:
			if err := r.addPolicy(p, limits, ofTable, ofColumns); err != nil {
				return err
			}
		case policy.ResourceType == types.ResourceTypeDatabase && ofDatabase.match(policy.Expression):
			r.rights.Namespace = append(r.rights.Namespace, grantsOf(p, allOnDatabase, limits)...)
		}
	}
	return nil
}

// addPolicy adds what a grant by tags gives. If only some of the columns match, that is SELECT on those.
func (r *resolver) addPolicy(p permission, limits access.Grant, ofTable tags, ofColumns map[string]tags) error {
	expression := p.Resource.LFTagPolicy.Expression
	tableMatches := ofTable.match(expression)
	unlikeTable := map[string]bool{}
	for column, own := range ofColumns {
		if own.match(expression) != tableMatches {
			unlikeTable[column] = true
		}
	}
	if len(unlikeTable) == 0 {
		if tableMatches {
			r.rights.Table = append(r.rights.Table, grantsOf(p, allOnTable, limits)...)
		}
		return nil
	}
	all, err := r.columns()
	limits.Columns = slices.DeleteFunc(slices.Clone(all), func(column string) bool { return tableMatches == unlikeTable[column] })
	if len(limits.Columns) > 0 {
		r.addSelect(p, limits)
	}
	return err
}

func (r *resolver) noteTags(ofTable tags, ofColumns map[string]tags) {
	for _, key := range slices.Sorted(maps.Keys(ofTable)) {
		r.rights.Tags = append(r.rights.Tags, access.Tag{Key: key, Value: ofTable[key]})
	}
	for _, column := range slices.Sorted(maps.Keys(ofColumns)) {
		for _, key := range slices.Sorted(maps.Keys(ofColumns[column])) {
			if value := ofColumns[column][key]; value != ofTable[key] {
				r.rights.Tags = append(r.rights.Tags, access.Tag{Column: column, Key: key, Value: value})
			}
		}
	}
}
