package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	typeSQL      = "sql"
	typeHadoop   = "hadoop"
	typeREST     = "rest"
	typeGlue     = "glue"
	typeS3Tables = "s3tables"
	typeHive     = "hive"
	// typeJDBC is Java's name for typeSQL.
	typeJDBC = "jdbc"
)

var catalogTypes = []string{typeSQL, typeHadoop, typeREST, typeGlue, typeS3Tables, typeHive}

// side is what source and destination have in common.
type side struct {
	name    string
	catalog Properties
	storage *Properties
}

func (l *loader) sides() []side {
	source, destination := &l.config.Source, &l.config.Destination
	sides := []side{{"source", source.Catalog, &source.Storage}, {"destination", destination.Catalog, &destination.Storage}}
	if l.config.SourceProblem != nil {
		return sides[1:]
	}
	return sides
}

// shareStorageKeys passes on the storage keys that PyIceberg keeps among a catalog's.
func (s side) shareStorageKeys() {
	for key, value := range s.catalog {
		if _, set := (*s.storage)[key]; set || !isStorageKey(key) {
			continue
		}
		if *s.storage == nil {
			*s.storage = Properties{}
		}
		(*s.storage)[key] = value
	}
}

func (l *loader) completeCatalogs() error {
	choices := strings.Join(catalogTypes, ", ")
	for _, s := range l.sides() {
		path := s.name + ".catalog"
		if len(s.catalog) == 0 {
			return l.fault(path, "is missing; give it a type (%s) and that type's settings", choices)
		}
		kind := CatalogType(s.catalog)
		s.catalog["type"] = kind
		if kind == typeHadoop && s.name == "destination" {
			s.catalog["warehouse"] = cmp.Or(s.catalog["warehouse"], l.config.Destination.Warehouse)
		}
		switch {
		case kind == "":
			return l.fault(path+".type", "is missing, and no uri shows it; give one of %s", choices)
		case !slices.Contains(catalogTypes, kind):
			return l.fault(path+".type", "cannot be %q; give one of %s", withoutPasswords(kind), choices)
		case kind == typeHadoop && s.catalog["warehouse"] == "":
			return l.fault(path+".warehouse", "is missing; a hadoop catalog needs the folder that holds its namespaces")
		case slices.Contains([]string{typeSQL, typeREST, typeHive}, kind) && s.catalog["uri"] == "":
			return l.fault(path+".uri", "is missing; a %s catalog needs its address", kind)
		}
	}
	return nil
}

// CatalogType returns the type that a catalog's settings name, or else the one that its uri shows, if any.
func CatalogType(catalog Properties) string {
	kind := strings.ToLower(strings.TrimSpace(catalog["type"]))
	if kind == typeJDBC {
		return typeSQL
	}
	return cmp.Or(kind, inferType(catalog["uri"]))
}

func inferType(address string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(address), ":")
	scheme, _, _ = strings.Cut(scheme, "+")
	switch scheme {
	case "http", "https":
		return typeREST
	case "thrift":
		return typeHive
	case "sqlite", "postgresql", "postgres", "mysql", "mariadb", "jdbc":
		return typeSQL
	}
	return ""
}

// sameCatalog reports whether the config shows both sides to be one catalog.
func (c *Config) sameCatalog() bool {
	a, b := c.Source.Catalog, c.Destination.Catalog
	same := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return strings.TrimRight(a[key], "/") != strings.TrimRight(b[key], "/") })
	}
	if !same("type", "uri") {
		return false
	}
	switch a["type"] {
	case typeSQL:
		return cmp.Or(a["name"], defaultSQLName) == cmp.Or(b["name"], defaultSQLName)
	case typeREST:
		return same("warehouse", "prefix")
	case typeHive:
		return true
	}
	// Any other setting may choose another account, region or endpoint.
	a, b = maps.Clone(a), maps.Clone(b)
	for _, properties := range []Properties{a, b} {
		delete(properties, "name")
		if properties["type"] == typeGlue {
			delete(properties, "warehouse")
		}
	}
	return maps.Equal(a, b) && maps.Equal(c.Source.Storage, c.Destination.Storage)
}
