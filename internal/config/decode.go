package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// entry is a key of a mapping and its value, with aliases followed.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func withoutAlias(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// entries returns a mapping's keys, merged ones too, in the order of the file.
func (l *loader) entries(node *yaml.Node, path string) ([]entry, error) {
	var values map[string]yaml.Node
	if node.Kind != yaml.MappingNode || node.Decode(&values) != nil {
		return nil, l.errorAt(node.Line, "%s must hold keys and values, each written as key: value", cmp.Or(path, "the file"))
	}
	var all []entry
	for key, value := range values {
		all = append(all, entry{key, l.keyLines[positionOf(&value)], withoutAlias(&value)})
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Or(a.line-b.line, strings.Compare(a.key, b.key)) })
	return all, nil
}

// decode fills out, led by its type and yaml tags. A key with no value keeps its default.
func (l *loader) decode(node *yaml.Node, out reflect.Value, path string) error {
	if isNull(node) {
		return nil
	}
	switch target := out.Addr().Interface().(type) {
	case *Properties:
		return l.decodeProperties(node, target, path)
	case *Prune:
		if node.Kind == yaml.ScalarNode {
			return l.decodePruneSwitch(node, target, path)
		}
	case *Webhook:
		if node.Kind == yaml.ScalarNode {
			return l.decodeScalar(node, out.FieldByName("URL"), path)
		}
	case *Rule:
		target.Settings = l.config.Settings
		if node.Kind == yaml.ScalarNode {
			return l.decodeScalar(node, out.FieldByName("Match"), path)
		}
	}
	switch out.Kind() {
	case reflect.Struct:
		return l.decodeStruct(node, out, path)
	case reflect.Map:
		return l.decodeMap(node, out, path)
	case reflect.Slice:
		return l.decodeList(node, out, path)
	default:
		return l.decodeScalar(node, out, path)
	}
}

func (l *loader) decodeStruct(node *yaml.Node, out reflect.Value, path string) error {
	entries, err := l.entries(node, path)
	if err != nil {
		return err
	}
	// Rules start from the top-level settings, wherever those stand.
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == "tables" }); i >= 0 {
		entries = slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
	}
	known := knownKeys(out.Type())
	for _, e := range entries {
		index, ok := known[e.key]
		if !ok {
			return l.errorAt(e.line, "unknown key %q%s", keyAlone(e.key), l.suggest(e.key, out.Type()))
		}
		inner := strings.TrimPrefix(path+"."+e.key, ".")
		l.lines[inner] = e.line
		if err := l.decode(e.value, out.FieldByIndex(index), inner); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) decodeMap(node *yaml.Node, out reflect.Value, path string) error {
	entries, err := l.entries(node, path)
	if err != nil {
		return err
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range entries {
		inner, value := path+"."+e.key, reflect.New(out.Type().Elem()).Elem()
		l.lines[inner] = e.line
		if err := l.decode(e.value, value, inner); err != nil {
			return err
		}
		out.SetMapIndex(reflect.ValueOf(e.key).Convert(out.Type().Key()), value)
	}
	return nil
}

// decodeList takes a lone value for a list of one.
func (l *loader) decodeList(node *yaml.Node, out reflect.Value, path string) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		inner := itemPath(path, i)
		l.lines[inner] = item.Line
		if isNull(item) {
			return l.fault(inner, "is empty; fill it in or remove it")
		}
		if err := l.decode(withoutAlias(item), out.Index(i), inner); err != nil {
			return err
		}
	}
	return nil
}

func itemPath(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }

func (l *loader) decodeScalar(node *yaml.Node, out reflect.Value, path string) error {
	text, ok, err := l.text(node, path)
	if !ok {
		return err
	}
	switch target := out.Addr().Interface().(type) {
	case *string:
		*target = text
	case *time.Duration:
		*target, err = ParseDuration(text)
	case *Bytes:
		*target, err = parseBytes(text)
	case *Share:
		*target, err = ParseShare(text)
	case *int:
		if *target, err = strconv.Atoi(strings.TrimSpace(text)); err != nil {
			err = errors.New("write a whole number")
		}
	case *bool:
		if text == "" || plain(strings.ToLower(text)).Decode(target) != nil {
			err = errors.New("write true or false")
		}
	default:
		if plain(text).Decode(target) != nil {
			err = fmt.Errorf("write a value of the type %s", out.Type())
		}
	}
	if err != nil {
		// The value is shown as typed: what a variable held may be secret.
		return l.fault(path, "cannot be %q: %w", withoutPasswords(node.Value), err)
	}
	return nil
}

func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

var variable = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)

// text returns a scalar as it was typed, with variables expanded. It is neither
// ok nor an error if a variable is unset and this load can do without the value.
func (l *loader) text(node *yaml.Node, path string) (text string, ok bool, err error) {
	if node.Kind != yaml.ScalarNode {
		return "", false, l.fault(path, "takes one value, not a list or keys; if the value starts with [ or {, put it in quotes")
	}
	if l.need == needPyIceberg {
		return node.Value, true, nil
	}
	var unset string
	text = variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
		switch reference {
		case "$${":
			return "${"
		case "${":
			err = l.fault(path, "has a ${ that starts no variable; write ${NAME}, or $${ for the characters themselves")
			return ""
		}
		name := reference[2 : len(reference)-1]
		value, set := l.lookup(name)
		if !set && unset == "" {
			unset = name
		}
		// A secret that was put there from a file brings the file's last line break.
		return strings.TrimRight(value, "\r\n")
	})
	if err != nil || unset == "" {
		return text, err == nil, err
	}
	return "", false, l.unlessOptional(path, l.fault(path, "needs the environment variable %s, which is not set", unset))
}

// unlessOptional returns the error for a setting's unset variable, or nil if this load can do without the setting.
func (l *loader) unlessOptional(path string, err error) error {
	_, key, inCatalog := strings.Cut(path, ".catalog.")
	switch {
	case l.need == needDestination && strings.HasPrefix(path, "source."):
		if l.config.SourceProblem == nil {
			l.config.SourceProblem = err
		}
		return nil
	case l.need == needDestination && strings.HasPrefix(path, "webhook"):
		// The machine on which a failover is run may lack the replicator's secrets.
		l.config.WebhookProblem = err
		return nil
	case l.need == needStorage && (inCatalog && !isStorageKey(key) || path == "destination.warehouse"):
		return nil
	}
	return err
}
