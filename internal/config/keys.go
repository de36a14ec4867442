package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// knownKeys maps the yaml keys of a struct to the indexes of their fields.
func knownKeys(section reflect.Type) map[string][]int {
	keys := map[string][]int{}
	for field := range section.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if options == "inline" {
			for key, index := range knownKeys(field.Type) {
				keys[key] = slices.Concat(field.Index, index)
			}
		} else if name != "" && name != "-" {
			keys[name] = field.Index
		}
	}
	return keys
}

// suggest ends the message about an unknown key in a section.
func (l *loader) suggest(key string, section reflect.Type) string {
	root := reflect.TypeFor[Config]()
	if l.need == needWeb {
		root = reflect.TypeFor[Web]()
	}
	known := slices.Sorted(maps.Keys(knownKeys(section)))
	nearest := nearestTo(key, known)
	switch places := sectionsWith(key, root, ""); {
	case l.need == needWeb && unsupportedWebKeys[key] != "":
		return "; Prometheus has it, but icemirror does not support it: " + unsupportedWebKeys[key]
	case l.need != needWeb && len(sectionsWith(key, reflect.TypeFor[Web](), "")) > 0 && section == root:
		return "; it belongs in a file of its own, which web-config-file names"
	case len(places) > 0:
		return "; it belongs " + strings.Join(places, " or ") + ", so check its indentation"
	case isStorageKey(key):
		return "; it belongs under source.storage or destination.storage"
	case distance(strings.ToLower(key), nearest) <= max(2, len(nearest)/3):
		return fmt.Sprintf("; did you mean %q?", nearest)
	default:
		return fmt.Sprintf("; the nearest is %q, of the keys here: %s", nearest, strings.Join(known, ", "))
	}
}

// sectionsWith says in which sections a key is known.
func sectionsWith(key string, section reflect.Type, path string) []string {
	var places []string
	for name, index := range knownKeys(section) {
		switch inner := section.FieldByIndex(index).Type; {
		case name == key && path == "":
			places = append(places, "at the top level")
		case name == key:
			places = append(places, "under "+path[1:])
		case inner.Kind() == reflect.Struct:
			places = append(places, sectionsWith(key, inner, path+"."+name)...)
		}
	}
	slices.Sort(places)
	return places
}

func nearestTo(key string, known []string) string {
	typed := strings.ToLower(key)
	return slices.MinFunc(known, func(a, b string) int { return distance(typed, a) - distance(typed, b) })
}

// distance counts the bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
