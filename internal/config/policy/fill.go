package policy

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// unknownFolder stands for a folder whose name a policy would read as a pattern.
const unknownFolder = "WAREHOUSE_FOLDER/"

var (
	// placeholder matches an S3 resource, the start of a path in one of Azure's conditions, or a word in capitals.
	placeholder = regexp.MustCompile(`"arn:aws:s3:::(?:SOURCE|REPLICA)_BUCKET[^"]*"|'warehouse/|\b(?:SOURCE|REPLICA|SUBSCRIPTION)_[A-Z_]+`)
	s3Resource  = regexp.MustCompile(`^"arn:aws:s3:::([A-Z_]+)(/warehouse/)?(.*)"$`)
	plainName   = regexp.MustCompile(`^[\w.-]+$`)
	notLiteral  = regexp.MustCompile(`[*?$'\\\pC]`)
)

// filler fills one policy.
type filler struct {
	side
	unfilled []string
}

// fill makes one pass over the text, so that a user's name is never taken for a placeholder.
func (s side) fill(text string) (filled string, unfilled []string) {
	f := &filler{side: s}
	filled = placeholder.ReplaceAllStringFunc(text, func(found string) string {
		switch found[0] {
		case '"':
			return f.resources(s3Resource.FindStringSubmatch(found))
		case '\'':
			return "'" + f.prefix(uri.Parse(s.folders[0]))
		}
		return f.name(found, s.awsName(found))
	})
	slices.Sort(f.unfilled)
	return filled, slices.Compact(f.unfilled)
}

// resources repeats an item of a list of resources for each of the side's buckets or folders.
func (f *filler) resources(parts []string) string {
	word, inWarehouse, rest := parts[1], parts[2] != "", parts[3]
	var items []string
	for _, folder := range f.folders {
		place := uri.Parse(folder)
		if place.Scheme != uri.S3 {
			continue
		}
		resource := f.name(word, place.Authority)
		if inWarehouse {
			resource += "/" + f.prefix(place)
		}
		item, _ := json.Marshal("arn:aws:s3:::" + resource + rest) // A string always encodes.
		items = append(items, string(item))
	}
	if len(items) == 0 {
		f.unfilled = append(f.unfilled, word)
		return parts[0]
	}
	slices.Sort(items)
	return strings.Join(slices.Compact(items), ", ")
}

// name returns value if it can stand in a policy, and otherwise leaves the word to the user.
func (f *filler) name(word, value string) string {
	if plainName.MatchString(value) {
		return value
	}
	f.unfilled = append(f.unfilled, word)
	return word
}

// prefix returns what the keys of a folder's files start with.
func (f *filler) prefix(folder uri.URI) string {
	switch key := strings.TrimRight(folder.Key, "/"); {
	case key == "":
		return ""
	case notLiteral.MatchString(key):
		f.unfilled = append(f.unfilled, strings.TrimSuffix(unknownFolder, "/"))
		return unknownFolder
	default:
		return key + "/"
	}
}

// awsName returns what the catalog's settings show of a word such as REPLICA_REGION.
func (s side) awsName(word string) string {
	c := s.catalog
	// What is no ARN leaves every field empty.
	tableBucket, _ := arn.Parse(cmp.Or(c["s3tables.warehouse"], c["warehouse"]))
	role, _ := arn.Parse(cmp.Or(c["glue.role-arn"], c["client.role-arn"], c["client.assume-role.arn"]))
	switch _, what, _ := strings.Cut(word, "_"); what {
	case "REGION":
		return cmp.Or(tableBucket.Region, c["glue.region"], c["client.region"], c["client.assume-role.region"], c["region_name"])
	case "ACCOUNT":
		return cmp.Or(tableBucket.AccountID, c["glue.id"], role.AccountID)
	case "TABLE_BUCKET":
		return strings.TrimPrefix(tableBucket.Resource, "bucket/")
	}
	return ""
}
