package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func isStorageKey(key string) bool {
	family, _, dotted := strings.Cut(key, ".")
	return dotted && slices.Contains([]string{"s3", "gcs", "adls", "client"}, family)
}

func (l *loader) decodeProperties(node *yaml.Node, out *Properties, path string) error {
	*out = Properties{}
	name := ""
	if strings.HasSuffix(path, ".catalog") {
		var err error
		if node, name, err = l.unwrap(node, path); err != nil {
			return err
		}
	}
	if err := l.flatten(node, *out, path, ""); err != nil {
		return err
	}
	if name != "" && (*out)["name"] == "" {
		(*out)["name"] = name
	}
	return nil
}

// unwrap takes a catalog out of the name that .pyiceberg.yaml puts around it.
func (l *loader) unwrap(node *yaml.Node, path string) (inner *yaml.Node, name string, err error) {
	entries, err := l.entries(node, path)
	if err != nil {
		return nil, "", err
	}
	var names []string
	for _, e := range entries {
		if l.isCatalog(e.value) {
			names = append(names, e.key)
		}
	}
	switch {
	case len(entries) == 1 && len(names) == 1:
		return entries[0].value, names[0], nil
	case len(entries) == 1 && entries[0].key == "catalog":
		return l.unwrap(entries[0].value, path)
	case len(names) > 1 && !l.isCatalog(node):
		return nil, "", l.fault(path, "holds several catalogs (%s); keep one", strings.Join(names, ", "))
	}
	return node, "", nil
}

func (l *loader) isCatalog(node *yaml.Node) bool {
	entries, err := l.entries(node, "")
	return err == nil && slices.ContainsFunc(entries, func(e entry) bool { return e.key == "type" || e.key == "uri" })
}

// flatten turns nested maps into dotted keys.
func (l *loader) flatten(node *yaml.Node, out Properties, path, prefix string) error {
	entries, err := l.entries(node, path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		switch key := prefix + e.key; {
		case e.value.Kind == yaml.MappingNode:
			err = l.flatten(e.value, out, path, key+".")
		case !isNull(e.value):
			err = l.setProperty(e, out, path, key)
		case e.value.Value == "" && node.Style&yaml.FlowStyle != 0:
			// The key is not shown: it may be the tail of a password that holds a comma.
			err = l.errorAt(e.line, "a key in %s has no value; "+
				"put a space after each colon, and quotes around a value that holds a comma", path)
		case IsSecret(key):
			err = l.errorAt(e.line, "%s.%s has no value; remove it, or use quotes if the value starts with # or &", path, keyAlone(key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setProperty joins a list with commas, as Iceberg's properties do.
func (l *loader) setProperty(e entry, out Properties, path, key string) error {
	path += "." + key
	if first, twice := l.lines[path]; twice {
		return l.duplicate(key, first, e.line)
	}
	l.lines[path] = e.line
	items := []*yaml.Node{e.value}
	if e.value.Kind == yaml.SequenceNode {
		items = e.value.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		text, ok, err := l.text(withoutAlias(item), path)
		if !ok {
			return err
		}
		texts[i] = text
	}
	out[key] = strings.Join(texts, ",")
	return nil
}
