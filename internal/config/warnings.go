package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// defaultSQLName is the name of a SQL catalog that is given none, as in PyIceberg.
const defaultSQLName = "default"

// Warning is a setting that loads, and is probably a mistake.
type Warning struct{ Problem, Fix string }

// Warnings takes the storage keys that the back ends read, of which those that end in a dot are prefixes.
// Another key is no error, since users paste blocks that were written for other programs.
func (c *Config) Warnings(storageKeys []string) []Warning {
	warnings := slices.Concat(
		strayKeys("source.storage", c.Source.Storage, storageKeys),
		strayKeys("destination.storage", c.Destination.Storage, storageKeys),
	)
	if name := c.SourceName(); c.DestinationLacksName() && name != "" && name != defaultSQLName {
		reason := fmt.Sprintf("engines that call it %q, as they do the source, will find none", name)
		warnings = append(warnings, NamelessDestination(reason))
	}
	return warnings
}

// DestinationLacksName reports whether replicas go under a SQL catalog's default name because the config gives none.
func (c *Config) DestinationLacksName() bool {
	return c.Destination.Catalog["type"] == typeSQL && c.Destination.Catalog["name"] == ""
}

// NamelessDestination is the warning for that, with the reason to think that it is a mistake.
func NamelessDestination(reason string) Warning {
	return Warning{
		Problem: `destination.catalog has no name, so replicas are registered under "default", and ` + reason,
		Fix: "set destination.catalog.name to the name that your engines use there, even if that is default; " +
			"the next sync registers them",
	}
}

func strayKeys(section string, storage Properties, known []string) (warnings []Warning) {
	for _, key := range slices.Sorted(maps.Keys(storage)) {
		if candidates := withEndingOf(key, known); !slices.Contains(candidates, key) {
			warnings = append(warnings, Warning{
				Problem: fmt.Sprintf("%s has the key %s, which icemirror ignores", section, keyAlone(key)),
				Fix:     "correct or remove it: the nearest known key is " + keyAlone(nearestTo(key, candidates)),
			})
		}
	}
	return warnings
}

// withEndingOf completes each prefix among the known keys with the end of key, or drops it if key has too few levels.
func withEndingOf(key string, known []string) (keys []string) {
	for _, candidate := range known {
		if strings.HasSuffix(candidate, ".") {
			levels := strings.Count(candidate, ".")
			parts := strings.SplitN(key, ".", levels+1)
			if len(parts) <= levels || parts[levels] == "" {
				continue
			}
			candidate += parts[levels]
		}
		keys = append(keys, candidate)
	}
	return keys
}
