package draft

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/icemirror/icemirror/internal/config"
)

var (
	sparkLine = regexp.MustCompile(`(?:^|[\r\n])[\s\p{Zs}]*spark\.`)
	// templateVariable is ${NAME} or Spark's ${env:NAME}, after literal has escaped it.
	templateVariable = regexp.MustCompile(`\$\$\{(?:env:)?([A-Za-z_]\w*)\}`)
	// afterKey is what a mistake has joined to a key, and may be a secret.
	afterKey = regexp.MustCompile(`(?s)[^\w.-].*`)
)

// CatalogsIn returns the names of the Iceberg catalogs in a file, and the one that is taken if none is named.
func CatalogsIn(path string) (names []string, preferred string, err error) {
	catalogs, preferred, err := readCatalogs(path)
	return slices.Sorted(maps.Keys(catalogs)), preferred, err
}

func readCatalogs(path string) (catalogs map[string]config.Properties, preferred string, err error) {
	data, err := config.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, "", err
	}
	if sparkLine.MatchString(text) {
		catalogs, preferred, err = parseSpark(path, text)
	} else {
		catalogs, preferred, err = config.ParsePyIceberg(path, []byte(text))
	}
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("expected a .pyiceberg.yaml, or Spark's properties with one on each line: %w", err)
	case len(catalogs) == 0:
		return nil, "", fmt.Errorf("%s has no Iceberg catalog: "+
			"neither one under PyIceberg's catalog:, nor lines of spark.sql.catalog.NAME", path)
	case len(catalogs) == 1:
		preferred = slices.Collect(maps.Keys(catalogs))[0]
	}
	return catalogs, preferred, nil
}

// importCatalog returns the keys that icemirror reads of one catalog in a file.
func importCatalog(path, name, role string) (kept config.Properties, leftOut []LeftOut, err error) {
	catalogs, preferred, err := readCatalogs(path)
	if err != nil {
		return nil, nil, fmt.Errorf("--%s-from: %w", role, err)
	}
	names := slices.Sorted(maps.Keys(catalogs))
	name = cmp.Or(name, preferred)
	i := slices.Index(names, name)
	if i < 0 {
		// PyIceberg finds a catalog's settings in any case.
		i = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if i < 0 {
		return nil, nil, fmt.Errorf("%s has the catalogs %q; choose one of them with --%s-name", path, names, role)
	}
	given := catalogs[names[i]]
	kept = config.Properties{"name": literal(name)}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		ours, err := config.KnownProperty(key)
		switch {
		case err != nil || afterKey.MatchString(key):
			leftOut = append(leftOut, LeftOut{path, afterKey.ReplaceAllString(key, "…")})
		case strings.ContainsRune(given[key], '\uFFFD'):
			return nil, nil, fmt.Errorf("%s: the value of %s is not UTF-8; save the file as UTF-8", path, key)
		default:
			kept[ours] = templateVariable.ReplaceAllString(literal(given[key]), "$${$1}")
		}
	}
	return kept, leftOut, nil
}
