package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	quoteIt     = `YAML gives a special meaning to a value that starts with ! or *; put it in quotes, as in "!sales.tmp_*" or "*"`
	plainSpaces = "this line has a no-break space, as text copied from a web page may; use plain spaces"
)

var errEmpty = errors.New("the file is empty")

var (
	lineBreak   = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	yamlMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	quotedText  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)#.*`)
	tagOrAlias  = regexp.MustCompile(`(?:^\s*-\s+|[\[,]\s*|:\s+)(?:![^!]|\*([\w-]*))`)
)

// commonMistakes are what a line looks like, less its quoted text, after a usual mistake.
var commonMistakes = []struct {
	form *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile(`^ *\t\s*\S`), "this line is indented with a tab; YAML allows only spaces"},
	{regexp.MustCompile(`\x{A0}`), plainSpaces},
	{regexp.MustCompile("^```"), "this line is Markdown, not YAML; remove it"},
	{regexp.MustCompile(`(?:^|\s)[\[{].*(?:\$\{|\?)`), `inside { } or [ ], a value with a variable or a ? needs quotes, as in "${VAR}"`},
	{regexp.MustCompile("(?:^\\s*- |[\\[,]|: )\\s*[`@%]"), "a value that starts with a backtick, @ or % needs quotes"},
}

type position struct {
	line, column int
	kind         yaml.Kind
}

func positionOf(node *yaml.Node) position { return position{node.Line, node.Column, node.Kind} }

// parse returns the root of the file's only document.
func (l *loader) parse(data []byte) (*yaml.Node, error) {
	// The text serves only to point at mistakes: the YAML library reads the bytes.
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	}
	lines := lineBreak.Split(text, -1)
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, l.syntaxError(err, lines)
		}
		if isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, l.errorAt(document.Line, "a second YAML document starts here; remove the --- line and join the two")
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, errEmpty
	}
	if err := l.inspect(root, exclamationMarks(lines)); err != nil {
		return nil, err
	}
	// The library refuses aliases that contain themselves or multiply without bound.
	if err := root.Decode(new(any)); err != nil {
		return nil, l.syntaxError(err, lines)
	}
	return root, nil
}

// syntaxError looks for the usual mistakes first, since the library words them
// obscurely, and would print a password that starts with * as an alias's name.
func (l *loader) syntaxError(err error, lines []string) error {
	whole := strings.Join(lines, "\n")
	for i, line := range lines {
		line = quotedText.ReplaceAllString(line, `""`)
		for _, mistake := range commonMistakes {
			if mistake.form.MatchString(line) {
				return l.errorAt(i+1, "%s", mistake.fix)
			}
		}
		for _, found := range tagOrAlias.FindAllStringSubmatch(line, -1) {
			if anchor := found[1]; anchor == "" || !strings.Contains(whole, "&"+anchor) {
				return l.errorAt(i+1, quoteIt)
			}
		}
	}
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	line, _ := strconv.Atoi(parts[1]) // Some messages have none.
	if strings.HasPrefix(parts[2], "unknown anchor") {
		return l.errorAt(line, quoteIt)
	}
	return l.errorAt(line, "not valid YAML: %s; "+
		"check the indentation and quotes from here on, and that the file is saved as UTF-8", parts[2])
}

// inspect refuses what YAML allows but would lose a setting, and notes the lines of keys.
func (l *loader) inspect(node *yaml.Node, marks map[position]bool) error {
	if isTagged(node, marks) {
		return l.errorAt(node.Line, quoteIt)
	}
	seen := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if child.Kind != yaml.ScalarNode {
				return l.errorAt(child.Line, "a key must be plain text; put a value that starts with { or [ in quotes")
			}
			if strings.ContainsRune(child.Value, '\u00a0') {
				return l.errorAt(child.Line, plainSpaces)
			}
			if first, twice := seen[child.Value]; twice {
				return l.duplicate(child.Value, first, child.Line)
			}
			seen[child.Value] = child.Line
			l.keyLines[positionOf(node.Content[i+1])] = child.Line
		}
		if err := l.inspect(child, marks); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) duplicate(key string, first, second int) error {
	return l.errorAt(second, "%q is already set on line %d; keep one of the two", keyAlone(key), first)
}

// isTagged also sees the tag of "! sales.tmp", which the library drops, turning an exclusion into its opposite.
func isTagged(node *yaml.Node, marks map[position]bool) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return node.Tag != "!!str"
	}
	return marks[positionOf(node)]
}

// exclamationMarks returns the places at which a scalar would start with a "!". YAML counts columns in characters.
func exclamationMarks(lines []string) map[position]bool {
	marks := map[position]bool{}
	for i, line := range lines {
		for j, character := range []rune(line) {
			if character == '!' {
				marks[position{i + 1, j + 1, yaml.ScalarNode}] = true
			}
		}
	}
	return marks
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// keyAlone drops what may be a value, from a mistake such as {password:hunter2}.
func keyAlone(key string) string {
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return key[:end+1] + "…"
	}
	return key
}
